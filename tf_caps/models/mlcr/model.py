"""The model: one or two views, and the loss of the config's method."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.backbones.frozen import FrozenBackbone
from tf_caps.backbones.pretrained import read_weights
from tf_caps.backbones.store import FeatureStore
from tf_caps.backbones.timm_weights import assign_timm_weights
from tf_caps.data import Faces, Split
from tf_caps.data.tables.labels import UNKNOWN
from tf_caps.errors import UsageError
from tf_caps.layers.labels import label_losses
from tf_caps.layers.labels.label_graph import dependency_matrix
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.descent import Learner, Stakes
from tf_caps.models.faces import labelled_pair, sampled_faces
from tf_caps.models.features import described
from tf_caps.models.fit_data import FitData
from tf_caps.models.inference import Arrays, collect, sample
from tf_caps.models.mlcr import config as configs
from tf_caps.models.mlcr import losses, packing
from tf_caps.models.mlcr.backbone import FaceBackbone
from tf_caps.models.mlcr.consensus import Consensus
from tf_caps.models.mlcr.mixed_views import FeatureView, GridView, drift
from tf_caps.models.mlcr.preparation import Preparation
from tf_caps.models.mlcr.pseudo_labels import decision_thresholds, label_shares
from tf_caps.models.mlcr.refinement import Refinement
from tf_caps.models.mlcr.view import FrozenView, View
from tf_caps.models.optimizers import make_optimizer, move_average

# What becomes of the backbones' constant rate in the second phase.
_SLOWDOWN = 0.1
_CELLS = 5
_STARTED_ON, _COUNTED, _THRESHOLD_FACES = 10_000, 5000, 3000
_DRIFT_WEIGHT = 2.0


@keras.saving.register_keras_serializable("tf_caps")
class FaceLabeller(ConfiguredModel[configs.LabellerConfig]):
    """Aligned faces [B,S,S,3] in [0, 1] to `probabilities` [B,C] and `view_probabilities` [B,V,C].

    The first joins the views, or is the teacher's, which is a mean teacher's second view.
    `present` [B,C] marks where it is above the `thresholds`.

    A training batch holds `images` and `labels` [B,C] (1, 0, or -1 for unknown). It may add
    `unlabelled` [B,R,S,S,3], and with them `pseudo_labels` [B,R,V,C] for each view to learn.
    `fit` takes pairs of images and labels. It enters the second phase at the step that the config
    gives, or after `start_gcn`, and ends by choosing the thresholds.
    """

    model_name = "mlcr"

    @classmethod
    def config_type_of(cls, settings: Mapping[str, Any]) -> type[configs.LabellerConfig]:
        return configs.config_type(settings)

    def __init__(self, config: configs.LabellerConfig, **kwargs: Any) -> None:
        self.is_mixed = isinstance(config, configs.MixedViews)
        self.has_regression = self.is_mixed and config.method != "mean_teacher"
        super().__init__(config, **kwargs)
        config.require_labels()
        count = len(config.label_names)
        numbers = range(1 if config.method == "supervised" else 2)
        self.views: list[Any]
        self.backbone: Any = None
        if isinstance(config, configs.FrozenViews):
            self.backbone = FrozenBackbone(
                config.backbone, config.image_size, _CELLS, midway=True, name="backbone"
            )
            shape = self.backbone.feature_shape
            self.views = [FrozenView(config, shape, number, name="view") for number in numbers]
        elif isinstance(config, configs.MixedViews):
            self.backbone = FaceBackbone(
                config.backbone, config.image_size, config.flip, name="backbone"
            )
            self.prepare = Preparation(config, name="prepare")
            self.views = [
                FeatureView(config, self.backbone.feature_shape, name="view")
                if self.has_regression and not number
                else GridView(config, name="view")
                for number in numbers
            ]
        elif isinstance(config, configs.ResNetViews):
            self.prepare = Preparation(config, name="prepare")
            self.views = [View(config, name="view") for _ in numbers]
        if config.threshold is None:
            even = keras.initializers.Constant(0.5)
            self.own_thresholds = self.add_weight(
                (count,), even, trainable=False, name="thresholds"
            )
        self.has_teacher = isinstance(config, configs.MeanTeacher)
        if self.has_teacher:
            self.views[1].trainable = False
        self.dependency = self.add_weight(
            (count, count), "identity", trainable=False, name="dependency"
        )
        self.consensus: Any = None
        if self.is_mixed or getattr(config, "keep_shares", False):
            self.consensus = Consensus(len(numbers), count, name="consensus")
        self.refinement: Any = None
        if isinstance(config, configs.BothPhases) and config.gcn_steps:
            both = (2, *self.views[0].classifiers.shape)
            self.refinement = Refinement(config, both, name="refinement")
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, images: tf.Tensor) -> Tensors:
        self.config.require_shape(images)
        return self.answer(self._features(images))

    @property
    def thresholds(self) -> np.ndarray:
        """[C]: the probability above which each label counts as present."""
        if self.config.threshold is None:
            return self.own_thresholds.numpy()
        return np.full(len(self.config.label_names), self.config.threshold, "float32")

    def inputs_of(self, faces: Split) -> Split:
        """What the views are shown of `faces`: pixels, a frozen backbone's features, or both."""
        if not self.backbone:
            return faces
        features = described(FeatureStore(self.backbone), faces)
        return packing.packed_split(features, faces) if self.is_mixed else features

    def answers(self, faces: Split) -> Arrays:
        return collect(self.answer, self.inputs_of(faces))

    def answer(self, inputs: tf.Tensor) -> Tensors:
        """The outputs, for a batch of `inputs_of`."""
        logits = tf.stack(self._logits(inputs, training=False), axis=1)
        overall, by_view = self._joined(logits), tf.sigmoid(logits)
        is_present = overall > (self.config.threshold or self.own_thresholds)
        return {"probabilities": overall, "view_probabilities": by_view, "present": is_present}

    def load_backbone(self) -> None:
        if self.backbone:
            key = "backbone_weights" if hasattr(self.config, "backbone_weights") else "pretrained"
            self.backbone.load(getattr(self.config, key), key)

    def begin(self, faces: Faces, unlabelled: Sequence[Split] = ()) -> None:
        """Before the first step: takes any pretrained weights, and what the `faces` tell."""
        self.load_backbone()
        frozen = [view for view in self.views if isinstance(view, FrozenView | FeatureView)]
        if frozen:
            features, labels = self._described(faces, unlabelled if self.has_regression else ())
            for view in frozen:
                view.start(features, labels)
        new = [view for view in self.views if view not in frozen and view.is_new]
        if self.config.pretrained and new:
            arrays = read_weights(self.config.pretrained)
            for view in new:
                assign_timm_weights(view.backbone, arrays)
        if self.consensus:
            self.consensus.begin(faces.labels)
        self.dependency.assign(dependency_matrix(faces.labels))
        if self.refinement is not None:
            self.refinement.is_on.assign(0.0)  # --init brings a finished run's phase

    def choose_thresholds(self, images: Split, labels: np.ndarray) -> None:
        """Unless the config has one. `images` get each label about as often as `labels` [n,C]."""
        if self.config.threshold is not None and not self.consensus:
            return
        inputs = self.inputs_of(sample(images, _THRESHOLD_FACES))
        found = collect(lambda x: {"logits": tf.stack(self._logits(x, False), 1)}, inputs)["logits"]
        if self.consensus:
            self.consensus.settle(found)
        if self.config.threshold is None:
            chances, shares, skill = self._joined(found).numpy(), label_shares(labels), None
            if isinstance(view := self.views[0], FeatureView):
                shares, skill = (shares + view.correction.numpy()).clip(0, 1), view.skill
            self.own_thresholds.assign(decision_thresholds(chances, shares, skill))

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        faces = sampled_faces(x)
        is_co_training = isinstance(self.config, configs.CoTraining | configs.Mlct)
        if is_co_training or (self.config.exchanges_labels and (faces.labels < 0).all(1).any()):
            raise UsageError(
                "This method labels unlabelled faces between rounds, which `fit` cannot do. "
                "Train it with tf_caps.train."
            )
        if self.views[0].is_new:
            self.begin(faces)
        if self.refinement is None:
            return []

        def enter_second_phase(batch: int, logs: Any) -> None:
            is_due = int(self.optimizer.iterations) >= self.refinement.first_step
            if is_due and not self.refinement.is_on.numpy():
                self.start_gcn(faces.labels)

        return [keras.callbacks.LambdaCallback(on_train_batch_begin=enter_second_phase)]

    def after_fit(self, x: FitData) -> None:
        faces = sampled_faces(x)
        self.choose_thresholds(faces.images, faces.labels)

    def start_gcn(self, labels: np.ndarray) -> None:
        """Begins the second phase of a compiled model, with its training `labels` [n,C]."""
        if self.refinement is None:
            raise UsageError("This model has no GCN. Build it from an MlcrConfig with a gcn_share.")
        self.dependency.assign(dependency_matrix(np.asarray(labels)))
        self.refinement.start(self._own_classifiers())
        # It has only seen gradients of zero, so this makes it as good as new.
        self.gcn_optimizer.iterations.assign(0)
        if isinstance(rate := self.optimizer.learning_rate, keras.Variable):
            rate.assign(_SLOWDOWN * rate)

    def term_weights(self) -> Stakes:
        decay = {"decay": self.config.classifier_decay} if self.config.classifier_decay else {}
        drift = {"drift": _DRIFT_WEIGHT} if self.has_regression else {}
        return {"supervised": 1.0} | self.config.method_weights | decay | drift

    def term_names(self) -> tuple[str, ...]:
        """An ablation still reports the terms that it has switched off."""
        return "loss", *self.term_weights()

    def current_weights(self, training: bool) -> Stakes:
        weights, length = self.term_weights(), getattr(self.config, "ramp_share", 0)
        if not (training and length and self.config.steps):
            return weights
        return losses.ramped(weights, self._progress(length * self.config.steps))

    def unweighted_terms(self, batch: Tensors, training: bool) -> Terms:
        config, seeds = self.config, self.seeds if training else None
        images = batch["images"][:, None]
        if "unlabelled" in batch:
            # Side by side, so that a replica's rows stay one slice of the global batch.
            images = tf.concat([images, batch["unlabelled"]], axis=1)
        inputs = tf.reshape(images, [-1, *images.shape[2:]])
        by_view = self._logits(inputs, training)
        grouped = tf.reshape(by_view, [len(by_view), -1, images.shape[1], len(config.label_names)])
        students = grouped[:1] if self.has_teacher else grouped
        if self.has_regression:  # which has had the labels, and would only learn them by heart
            students = tf.concat([tf.stop_gradient(students[:1]), students[1:]], 0)
        terms = {"supervised": losses.supervised(config, students[:, :, 0], batch["labels"], seeds)}
        opinions = by_view
        if self.has_regression:
            # It votes as it did at the start, or it would follow its own targets to "absent".
            opinions = [self.views[0].regressed(self._parted(inputs)[0]), *by_view[1:]]
            terms["drift"] = drift(by_view[0], opinions[0])

        if isinstance(config, configs.Coregularization):
            first, second = tf.unstack(self._own_classifiers())
            similarity = label_losses.multi_view_loss(first, second, config.signed_cosine)
            is_refined = 0.0 if self.refinement is None else self.refinement.is_on
            terms["multi_view"] = (1 - is_refined) * similarity
            if config.keep_shares:
                targets = self._agreed(tf.stack(opinions, 1), training)
                terms["coregularization"] = losses.disagreement(by_view, targets)
            else:
                terms["coregularization"] = label_losses.coregularization_loss(*by_view)
        elif self.has_teacher:
            terms["consistency"] = losses.consistency(*by_view)
        if config.classifier_decay:
            terms["decay"] = losses.decay(config, self._own_classifiers(), batch)
        if config.exchanges_labels:
            terms["pseudo_label"] = losses.pseudo_label(config, grouped[:, :, 1:], batch, seeds)
        return terms

    def compile(self, optimizer: Any = None, jit_compile: Any = False, **kwargs: Any) -> None:
        """`optimizer` trains the views. The GCN always has the config's."""
        if self.refinement is not None:
            self.gcn_optimizer = self.loss_scaled(make_optimizer(self.refinement.phase))
            # Stored runs have unused slots for the GCN in the views' optimiser.
            optimizer = self.loss_scaled(
                keras.optimizers.get(optimizer or self.default_optimizer())
            )
            if not optimizer.built:
                optimizer.build(self.trainable_weights)
        super().compile(optimizer, jit_compile, **kwargs)

    def learners(self) -> list[Learner]:
        gcn = [] if self.refinement is None else [Learner(self.gcn_optimizer, [self.refinement])]
        return [Learner(self.optimizer, self.views), *gcn]

    def update(self, batch: Tensors) -> Terms:
        terms = super().update(batch)
        if isinstance(self.config, configs.MeanTeacher):
            self._move_teacher(self.config.teacher_decay)
        return terms

    def prepared(self, data: Any) -> Tensors:
        images, labels = labelled_pair(data)
        return {"images": self._features(images), "labels": labels}

    def _described(self, faces: Faces, unlabelled: Sequence[Split]) -> tuple[np.ndarray, ...]:
        """The backbone's features [n,rows,width] and the labels [n,C] of a sample of them all."""
        some, total = faces.thinned(_STARTED_ON), max(sum(map(len, unlabelled)), _COUNTED)
        others = (sample(each, -(-len(each) * _COUNTED // total)) for each in unlabelled)
        splits = [described(FeatureStore(self.backbone), each) for each in (some.images, *others)]
        features = np.concatenate([each.read(np.arange(len(each)))[..., 0] for each in splits])
        more = [(0, len(features) - len(some)), (0, 0)]
        return features, np.pad(some.labels, more, constant_values=UNKNOWN)

    def _joined(self, logits: tf.Tensor) -> tf.Tensor:
        """The probabilities [B,C] for the views' `logits` [B,V,C]."""
        if self.has_teacher:
            return tf.sigmoid(logits[:, 1])
        if self.consensus:
            # A ResNet that has had only the labelled faces is much the weaker view.
            is_weak = self.has_regression and not self.config.uses_unlabelled
            votes = np.array([[1], [0.5 if is_weak else 1]], "float32")[: len(self.views)]
            return tf.sigmoid(self.consensus.joined(logits, votes))
        return tf.reduce_mean(tf.sigmoid(logits), axis=1)

    def _features(self, images: tf.Tensor) -> tf.Tensor:
        if self.is_mixed:
            return packing.packed(self.backbone(images), images)
        return self.backbone(images)[..., None] if self.backbone else images

    def _parted(self, inputs: tf.Tensor) -> list[tf.Tensor]:
        """The backbone's features and the pixels, each of which counts only if a view reads it."""
        if self.is_mixed:
            return packing.unpacked(inputs, self.backbone.feature_shape, self.config.shape)
        return [inputs, inputs]

    def _own_classifiers(self) -> tf.Tensor:
        return tf.stack([view.classifiers.value for view in self.views])

    def _logits(self, images: tf.Tensor, training: bool) -> list[tf.Tensor]:
        """[B,C] for each view."""
        classifiers = self._own_classifiers()
        if self.refinement is not None:
            classifiers = self.refinement(classifiers, tf.convert_to_tensor(self.dependency))
        is_separate = self.has_teacher or getattr(self.config, "separate_augmentation", False)
        (described, images), shown = self._parted(images), None
        logits = []
        for number, view in enumerate(self.views):
            if isinstance(view, FrozenView | FeatureView):
                features = view(described)
            else:
                if shown is None or (training and is_separate):
                    shown = self.prepare(images, training=training)
                features = view(shown, training=training)
            logits.append(tf.matmul(features, classifiers[number], transpose_b=True))
        return logits

    def _agreed(self, opinions: tf.Tensor, training: bool) -> tf.Tensor:
        """The mean [B,C] of the views' `opinions` [B,V,C], with each label's share kept."""
        if training:
            self.consensus.remember(opinions)
        # A ResNet has nothing to tell the frozen view at first.
        heard = self._progress(self.config.steps) if self.is_mixed and training else 1.0
        return self.consensus.targets(opinions, tf.stack([1.0, heard])[:, None])

    def _progress(self, steps: float) -> tf.Tensor:
        return tf.minimum(tf.cast(self.optimizer.iterations, tf.float32) / steps, 1)

    def _move_teacher(self, most_decay: float) -> None:
        """The first step copies the student. Batch statistics are averaged like the weights."""
        done = tf.maximum(tf.cast(self.optimizer.iterations, tf.float32), 1)
        decay = tf.minimum(1 - 1 / done, most_decay)
        move_average(self.views[1], self.views[0], decay)
