"""Faces with any number of yes-or-no labels, and a data set made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tf_caps.data.split import DataSet, Split


@dataclass(frozen=True)
class Faces:
    """Square RGB `images`, and `labels`, int8 [n,C]: 1 present, 0 absent, -1 unknown."""

    images: Split
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.images)

    def subset(self, indices: ArrayLike) -> Faces:
        """The faces at `indices` [n], in that order. No pixels are copied."""
        chosen = np.asarray(indices, np.int64)
        return Faces(self.images.subset(chosen), self.labels[chosen])

    def thinned(self, most: int) -> Faces:
        """Every so many of them, so that at most `most` are left."""
        return self.subset(np.arange(len(self))[:: -(-len(self) // most)])

    def joined(self, other: Faces) -> Faces:
        return Faces(self.images.joined(other.images), np.concatenate([self.labels, other.labels]))

    @property
    def names(self) -> Sequence[str]:
        return self.images.names

    @property
    def digests(self) -> np.ndarray | None:
        return self.images.digests


@dataclass(frozen=True)
class FaceData(DataSet[Faces]):
    """Labelled faces in three disjoint splits. A source with only a test part leaves two empty.

    Attributes:
        label_names: the C columns of every split's labels.
        synthetic: the faces are drawn, which whatever shows them must say.
    """

    label_names: tuple[str, ...]
    train: Faces
    validation: Faces
    test: Faces
    synthetic: bool = False
