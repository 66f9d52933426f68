"""Pictures that are read only when they are needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from tf_caps.data.split import DataSet

BOX = ["x", "y", "width", "height"]
BOX_COLUMNS = ["file", "class", *BOX, "crowd"]


@dataclass(frozen=True)
class Scenes:
    """Iterating gives each picture as uint8 [h,w,1 or 3]."""

    names: Sequence[str]
    openers: Sequence[Callable[[], Image.Image]]
    digests: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (np.atleast_3d(np.asarray(opener())) for opener in self.openers)

    def subset(self, indices: ArrayLike) -> Self:
        rows = np.asarray(indices, int).tolist()
        digests = None if self.digests is None else self.digests[rows]
        return type(self)([self.names[i] for i in rows], [self.openers[i] for i in rows], digests)

    def joined(self, other: Self) -> Self:
        digests = np.concatenate([np.asarray(each.digests) for each in (self, other)])
        return type(self)([*self.names, *other.names], [*self.openers, *other.openers], digests)

    def spread(self, limit: int) -> Self:
        """At most `limit`, from all over."""
        return self.subset(np.linspace(0, len(self) - 1, min(limit, len(self))).round())


@dataclass(frozen=True)
class SceneSet(DataSet[Scenes]):
    """Only scoring may read `boxes` and `texts`.

    Attributes:
        boxes: the columns "file", which is a picture's name, "class", those of `BOX`, and
            "crowd", which is true of a box around many objects that were not told apart.
        texts: transcriptions, by a picture's name.
    """

    train: Scenes
    validation: Scenes
    test: Scenes
    boxes: pd.DataFrame | None = None
    texts: Mapping[str, str] = field(default_factory=dict)
