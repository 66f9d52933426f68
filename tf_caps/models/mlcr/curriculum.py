"""The batches of a training, and what changes between its phases and rounds."""

import logging

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces, Split, index_batches
from tf_caps.data.tables.labels import UNKNOWN
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.inference import collect
from tf_caps.models.mlcr.config import ClassAware, CoTraining, LabelExchange, Mlct
from tf_caps.models.mlcr.model import FaceLabeller
from tf_caps.models.mlcr.pseudo_labels import by_share, confident_labels, reliable_labels
from tf_caps.models.mlcr.supervision import Pool

logger = logging.getLogger(__name__)


class FewLabels(Curriculum):
    """Each labelled face with `unlabelled_ratio` unlabelled ones, if there are any."""

    def __init__(self, model: FaceLabeller, labelled: Faces, pool: Pool) -> None:
        self.model, config = model, model.config
        self.config, self.faces, self.unlabelled = config, labelled, pool.parts
        model.load_backbone()
        self.labelled = Faces(model.inputs_of(labelled.images), labelled.labels)
        self.pool = Pool(list(map(model.inputs_of, pool.parts)))
        self.gcn_at = {model.refinement.first_step} if model.refinement else set()
        self.exchange_at: set[int] = set()
        if isinstance(config, LabelExchange) and config.exchanges_labels and len(pool):
            parts = config.rounds + 1
            self.exchange_at = {config.steps * done // parts for done in range(1, parts)}
            unknown = np.full((len(pool), 2, len(config.label_names)), UNKNOWN, np.int8)
            self.state = {"pseudo_labels": tf.Variable(unknown, trainable=False)}
        self.milestones = sorted({0} | self.gcn_at | self.exchange_at)

    def batches(self, start: int) -> tf.data.Dataset:
        config, labels = self.config, tf.constant(self.labelled.labels)
        state = {name: tf.constant(variable.numpy()) for name, variable in self.state.items()}

        def labelled(_: tf.Tensor, rows: tf.Tensor) -> Tensors:
            batch = {"images": self.labelled.images.gather(rows), "labels": tf.gather(labels, rows)}
            return batch | {"labelled": tf.fill(rows.shape, float(len(self.labelled)))}

        def unlabelled(_: tf.Tensor, rows: tf.Tensor) -> Tensors:
            rows = tf.reshape(rows, [config.batch_size, config.unlabelled_ratio])
            targets = {name: tf.gather(values, rows) for name, values in state.items()}
            return {"unlabelled": self.pool.gather(rows)} | targets

        batches = index_batches(len(self.labelled), config.batch_size, config.seed, start)
        batches = batches.map(labelled)
        if len(self.pool) and start >= min(self.exchange_at, default=0):
            size = config.batch_size * config.unlabelled_ratio
            # Another seed, or two sets of one size would always pair the same faces.
            others = index_batches(len(self.pool), size, config.seed + 2**31, start)
            batches = tf.data.Dataset.zip(batches, others.map(unlabelled)).map(lambda a, b: a | b)
        return batches.prefetch(2)

    def at_milestone(self, step: int) -> None:
        if step == 0:
            self._begin()
        if step in self.gcn_at:
            self.model.start_gcn(self.labelled.labels)
        if step in self.exchange_at:
            self._exchange_labels()

    def _begin(self) -> None:
        logger.info("%d labelled and %d unlabelled faces.", len(self.labelled), len(self.pool))
        if isinstance(self.config, CoTraining | Mlct) and not len(self.pool):
            raise UsageError(
                f"method={self.config.method} has no unlabelled faces to label. Give a folder of "
                "them as unlabelled, hide labels with labelled, or set method=two_view."
            )
        self.model.begin(self.faces, self.unlabelled)

    def _exchange_labels(self) -> None:
        config = self.config
        found = np.concatenate([self._by_view(part) for part in self.pool.parts], axis=1)
        if isinstance(config, ClassAware):
            given = [by_share(found.mean(0), self.labelled.labels)] * 2
        elif isinstance(config, Mlct):
            rule = self.labelled.labels, config.mlct_blend, config.mlct_share
            pairs = zip(found, self._by_view(self.labelled.images), strict=True)
            given = [reliable_labels(new, seen, *rule) for new, seen in pairs]
        elif isinstance(config, CoTraining):
            given = [confident_labels(view, config.confidence) for view in found]
        self.state["pseudo_labels"].assign(np.stack(given[::-1], axis=1))

    def _by_view(self, images: Split) -> np.ndarray:
        """Probabilities [V,n,C]."""
        return collect(self.model.answer, images)["view_probabilities"].swapaxes(0, 1)
