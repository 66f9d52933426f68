"""The generative capsule autoencoder."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.errors import UsageError
from tf_caps.figure.frame import placed_in
from tf_caps.figure.isolation import as_floats
from tf_caps.figure.sampling import sides
from tf_caps.layers.augmentation.views import RandomView
from tf_caps.models import clusters
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.gcae import objective, score, viewing
from tf_caps.models.gcae.capsules import DrawingCapsules
from tf_caps.models.gcae.config import GcaeConfig, PredictSettings
from tf_caps.models.gcae.distribution import CapsuleImages
from tf_caps.models.gcae.encoder import Guesser
from tf_caps.models.gcae.found import FoundObject, found_objects, located
from tf_caps.models.gcae.scenes.finding import find_objects
from tf_caps.models.gcae.scenes.proposer import Proposer
from tf_caps.models.gcae.score import Candidates
from tf_caps.models.inference import Traces
from tf_caps.models.settings import typed_settings


@keras.saving.register_keras_serializable("tf_caps")
class GenerativeCapsuleAutoencoder(ConfiguredModel[GcaeConfig]):
    """K capsules each draw one kind of object, and the one that draws an image best is its cluster.

    Calling it on pictures [B,h,w,C] returns "cluster" [B], which is -1 for a blank one, and the
    other fields of a `FoundObject` with a batch axis.

    A training batch is a dict of "view" and "kind". `fit` takes pictures, and gives each to the
    capsule that draws it best at that step.
    """

    config_type = GcaeConfig
    model_name = "gcae"

    def __init__(self, config: GcaeConfig, **kwargs: Any) -> None:
        config.require(config.num_clusters > 0, "num_clusters", "a number; only `train` takes auto")
        super().__init__(config, **kwargs)
        self.guesser = Guesser(config, name="guesser")
        self.capsules = DrawingCapsules(config, name="capsules")
        self.distort = RandomView(0, 12.0, 0.15, 0.15, 0.06, 0.04, name="distort")
        self.usual_misfit = self.add_weight((), "ones", trainable=False, name="usual_misfit")
        # How much the views of one kind differ. Print is near 0.1, and handwriting near 0.7.
        self.variety = self.add_weight((), "zeros", trainable=False, name="variety")
        self.seeds = keras.random.SeedGenerator()
        self.proposer = Proposer(config.num_clusters, config.shape[2], name="proposer")
        self.proposer.trainable = False  # it is trained apart
        self._traces = Traces()
        self.built = True

    @property
    def takes_bytes(self) -> bool:
        return True

    def call(self, images: tf.Tensor, refine_steps: int | None = None) -> Tensors:
        images = as_floats(images)
        return self.interpret(*viewing.see(self.config, images), sides(images), refine_steps)

    def explain(
        self,
        images: Iterable[ArrayLike],
        refine_steps: int | None = None,
        max_objects: int | None = None,
        object_size: float | None = None,
    ) -> list[list[FoundObject]]:
        """The objects in each picture [h,w] or [h,w,C]: uint8, or floats in [0, 1], of any size.

        `max_objects` is 1 for a run on single objects, and unlimited for one on scenes. With more
        than one, `object_size` is the side in pixels of a square that holds the larger objects.
        """
        return list(self.explain_each(images, refine_steps, max_objects, object_size))

    def explain_each(
        self,
        images: Iterable[ArrayLike],
        refine_steps: int | None = None,
        max_objects: int | None = None,
        object_size: float | None = None,
    ) -> Iterator[list[FoundObject]]:
        """As `explain`, holding only a few pictures at a time."""
        config = self.config
        asked = PredictSettings(refine_steps, max_objects, object_size)
        typed_settings(PredictSettings, vars(asked), strict=False)
        steps = config.refine_steps if refine_steps is None else refine_steps
        if isinstance(images, np.ndarray) and images.ndim > 2 and config.pixel_range:
            images = [
                np.asarray(each())
                for part in clusters.parts_of(config, images)
                for each in part.openers()
            ]
        if config.scenes or (max_objects or 1) > 1:
            size = object_size or (config.object_size if config.scenes else None)
            for picture in map(viewing.as_bytes, images):
                yield find_objects(self, picture, steps, max_objects, size)
            return
        for batch in viewing.seen_batches(config, images):
            outputs = self.in_batches("interpret", *batch, settings=(steps,))
            yield from (
                [each] if each.kind >= 0 else [] for each in found_objects(outputs, self.names())
            )

    def cluster(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n]: the kind of each picture's first object, or -1 if it has none."""
        return np.array([each[0].kind if each else -1 for each in self.explain_each(images)], int)

    def embed(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n,192]: the encoder's features of each picture's first object, or zeros."""
        return self.embed_objects([next(iter(each), None) for each in self.explain_each(images, 0)])

    def embed_objects(self, objects: Sequence[FoundObject | None]) -> np.ndarray:
        blank = np.zeros(self.config.shape, "float32")
        views = np.array([*(each.view if each else blank for each in objects), blank])
        features = self._traces.in_batches(self.guesser.network.call, [views], ())[:-1]
        return features * np.array([each is not None for each in objects])[:, None]

    def draw(
        self,
        kind: ArrayLike,
        pose: ArrayLike | None = None,
        code: ArrayLike | None = None,
        size: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """Pictures [...,H,W,C] of `kind` [...] at `pose` [...,2,3] with `code` [...,Z].

        Leading axes broadcast. By default the object is typical of its kind and fills a view.
        """
        config, kind = self.config, np.asarray(kind)
        pose = np.eye(2, 3) if pose is None else np.asarray(pose)
        code = np.zeros(config.code_size) if code is None else np.asarray(code)
        if kind.dtype.kind not in "iu" or np.any((kind < 0) | (kind >= config.num_clusters)):
            raise UsageError(f"A kind is a whole number from 0 to {config.num_clusters - 1}.")
        if pose.shape[-2:] != (2, 3) or code.shape[-1:] != (config.code_size,):
            raise UsageError(
                f"A pose has shape [...,2,3] and a code [...,{config.code_size}], "
                f"but they have {list(pose.shape)} and {list(code.shape)}."
            )
        batch = np.broadcast_shapes(kind.shape, pose.shape[:-2], code.shape[:-1])

        def rows(values: np.ndarray, *own: int) -> np.ndarray:
            return np.broadcast_to(values, (*batch, *own)).reshape(-1, *own)

        chosen = self.capsules.choose(rows(kind).astype("int32"))
        latents = np.pad(rows(code, config.code_size), [(0, 0), (0, 6 + config.shape[2])])
        parts = chosen.place(np.float32(latents))
        parts = parts._replace(poses=placed_in(np.float32(rows(pose, 2, 3)), parts.poses))
        drawings = chosen.drawing(parts, size or config.shape).numpy()
        return drawings.reshape(*batch, *drawings.shape[1:])

    def sample(self, count: int, kind: int | None = None, seed: int | None = None) -> np.ndarray:
        """[count,H,W,C]: new objects, upright and centred, of one `kind` or of any."""
        random, shares = np.random.default_rng(seed), np.exp(self.capsules.log_shares.numpy())
        kinds = random.choice(len(shares), count, p=shares / shares.sum()) if kind is None else kind
        return self.draw(kinds, code=random.normal(size=(count, self.config.code_size)))

    def distribution(self) -> CapsuleImages:
        """The model's distribution over views. It reads the weights as they are when it is used."""
        return CapsuleImages(self.capsules, self.search, self.config.shape)

    def names(self) -> tuple[str, ...]:
        """Of each kind, or "" for one that has none."""
        return clusters.names_of(self)

    def search(self, views: tf.Tensor, refine_steps: int | None = None) -> Candidates:
        """The best few readings of `views` [B,H,W,C]."""
        steps = self.config.refine_steps if refine_steps is None else refine_steps
        guess = self.guesser.guess(views)
        if not self.config.scenes:
            return score.search(views, self.capsules, score.shortlist(guess), steps)
        # What a neighbour leaves in a view misleads the capsules more than the encoder.
        found = score.search(views, self.capsules, score.shortlist(guess, 4), steps)
        hints = score.TEMPERATURE * tf.gather(guess.logits, found.kinds, batch_dims=1)
        return found._replace(scores=found.scores + hints).best(found.kinds.shape[1])

    def interpret(
        self, views: tf.Tensor, frame: tf.Tensor, sides: tf.Tensor, refine_steps: int | None
    ) -> Tensors:
        """The outputs for `views` whose `frame` [B,2,3] lies in pictures with `sides` [B,2]."""
        kinds, latents, scores = self.search(views, refine_steps)
        confidence = tf.nn.softmax(scores / score.TEMPERATURE)[:, 0]
        return self.describe(views, kinds[:, 0], latents[:, 0], confidence, frame, sides)

    def describe(
        self,
        views: tf.Tensor,
        kinds: tf.Tensor,
        latents: tf.Tensor,
        confidence: tf.Tensor,
        frame: tf.Tensor,
        sides: tf.Tensor,
    ) -> Tensors:
        """The outputs for objects whose `kinds` [B] and `latents` [B,L] are settled."""
        outputs = located(self.capsules.choose(kinds), latents, views.shape[1:3], frame, sides)
        missed, ink = (tf.reduce_sum(x**2, [1, 2, 3]) for x in (outputs["drawing"] - views, views))
        return outputs | {
            "cluster": tf.where(tf.reduce_max(views, [1, 2, 3]) > viewing.FAINT, kinds, -1),
            "confidence": confidence,
            "novelty": missed / (ink + 1) / self.usual_misfit,
            "view": views,
        }

    def drawings(self, kinds: tf.Tensor, latents: tf.Tensor) -> tf.Tensor:
        """Views [N,H,W,C]."""
        chosen = self.capsules.choose(kinds)
        return chosen.drawing(chosen.place(latents), self.config.shape)

    def refine_among(
        self, views: tf.Tensor, kinds: tf.Tensor, latents: tf.Tensor, *rest: Any
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Better latents and their drawings. `rest` is for `around`, then steps and stiffness."""
        *others, steps, stiffness = rest
        parts = score.around(self.capsules, views.shape[1:3], *others)
        start = Candidates(kinds[:, None], latents[:, None], None)
        latents = score.refined(views, self.capsules, start, steps, parts, stiffness).latents[:, 0]
        return latents, self.drawings(kinds, latents)

    def propose(self, ink: np.ndarray) -> np.ndarray:
        """The proposer's logits [h/2,w/2,K] for `ink` [h,w,C]."""
        # On some CPUs, oneDNN convolves a batch of one 500 times slower than a batch of two.
        spec = tf.TensorSpec([2, None, None, ink.shape[2]])
        return self._traces.of(self.proposer.call, (spec,), ())(np.stack([ink, ink])).numpy()[0]

    def in_batches(self, method: str, *arrays: Any, settings: tuple[Any, ...] = ()) -> Any:
        """Runs a method on the rows of `arrays`, with `settings` after them, and gives arrays."""
        return self._traces.in_batches(getattr(self, method), arrays, settings)

    def term_weights(self) -> dict[str, float]:
        return objective.weights(self.config)

    def unweighted_terms(self, batch: Tensors, training: bool) -> Terms:
        strength = 0.4 if self.config.scenes else 1.0  # there, size and slope tell kinds apart
        views = self.distort(batch["view"], strength=strength) if training else batch["view"]
        guess, seeds = self.guesser.guess(views, training), self.seeds if training else None
        return objective.terms(self.capsules, guess, views, batch["kind"], seeds)

    def prepared(self, data: Any) -> Tensors:
        views, _ = viewing.see(self.config, as_floats(super().prepared(data)))
        return {"view": views, "kind": self.search(views, 0).kinds[:, 0]}
