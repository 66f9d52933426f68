"""The faces that a training may learn from, with only the labels that it may see."""

import logging
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_caps.data import FaceData, Faces, Split, load_unlabelled_faces
from tf_caps.models.faces import with_known_labels
from tf_caps.models.mlcr.config import LabellerConfig

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pool:
    """The unlabelled faces of several sources, laid end to end."""

    parts: list[Split]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def gather(self, indices: tf.Tensor) -> tf.Tensor:
        """The images [...,S,S,3] at `indices` of any shape."""
        images = tf.numpy_function(self._read, [indices], tf.float32, stateful=False)
        return tf.ensure_shape(images, indices.shape.concatenate(self.parts[0].image_shape))

    def _read(self, indices: np.ndarray) -> np.ndarray:
        images = np.empty((*indices.shape, *self.parts[0].image_shape), np.float32)
        for part in self.parts:
            if (is_here := (indices >= 0) & (indices < len(part))).any():
                images[is_here] = part.read(indices[is_here])
            indices = indices - len(part)
        return images


def shown_rows(config: LabellerConfig, data: FaceData) -> np.ndarray:
    """The training faces whose labels may be seen."""
    shown = np.flatnonzero((with_known_labels(data, "train").labels >= 0).any(axis=1))
    if config.labelled is None:
        return shown
    wanted = f"at most the {len(shown):,} labelled training faces of {data.name}"
    config.require(config.labelled <= len(shown), "labelled", wanted)
    return np.sort(np.random.default_rng(config.seed).permutation(shown)[: config.labelled])


def has_pool(config: LabellerConfig, data: FaceData) -> bool:
    """Whether a training will have unlabelled faces."""
    has_any = bool(config.unlabelled) or len(shown_rows(config, data)) < len(data.train)
    return config.uses_unlabelled and has_any


def divide(config: LabellerConfig, data: FaceData, skip_unreadable: bool) -> tuple[Faces, Pool]:
    """The labelled faces, and the unlabelled ones if the method has a use for them.

    Hidden labels end here: the pool holds images alone.
    """
    train, shown = data.train, shown_rows(config, data)
    parts = []
    if config.uses_unlabelled:
        parts.append(train.images.subset(np.setdiff1d(np.arange(len(train)), shown)))
        if config.unlabelled:
            parts.append(
                load_unlabelled_faces(config.unlabelled, config.image_size, skip_unreadable)
            )
    elif config.unlabelled:
        logger.warning("%s is not read: with these settings no loss uses it.", config.unlabelled)
    return train.subset(shown), Pool([part for part in parts if len(part)])
