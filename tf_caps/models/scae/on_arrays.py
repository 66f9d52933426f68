"""Clusters, embeddings and explanations of pictures that are already in memory."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tf_caps.data import Split
from tf_caps.data.images.loading import converted
from tf_caps.models import clusters
from tf_caps.models.inference import Arrays


class OnArrays:
    """`images` is an array of them, in any form that `data` takes, or a list of any sizes."""

    config: Any
    conversion: Any

    def cluster(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n]"""
        return self._of(images, ["cluster"])["cluster"]

    def embed(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n,D]: the encoder's features, which lie close for pictures that are alike."""
        return self._of(images, ["embedding"])["embedding"]

    def explain(self, images: Iterable[ArrayLike]) -> Arrays:
        """The model's outputs with a row for each picture, with its "name" and "embedding"."""
        found = self._of(images, None)
        return found | {"name": np.array(clusters.names_of(self), object)[found["cluster"]]}

    def answers(self, images: Split, names: Sequence[str] | None = None) -> Arrays:
        """The outputs of these `names`, or all, for images that went through `conversion`."""
        raise NotImplementedError

    def _of(self, images: Iterable[ArrayLike], names: Sequence[str] | None) -> Arrays:
        if parts := clusters.parts_of(self.config, images):
            return self.answers(converted(parts, self.conversion, False), names)
        blank = Split.from_arrays(np.zeros((1, *self.config.shape), "uint8"))
        return {name: rows[:0] for name, rows in self.answers(blank, names).items()}
