"""Random access to images of one shape, and a data set made of three such splits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from PIL import Image

from tf_caps.data.batching import untuned
from tf_caps.data.reading import Range
from tf_caps.errors import UsageError

SPLIT_NAMES = ("train", "validation", "test")


class Rows(Protocol):
    """What a split of any kind of data can do."""

    def __len__(self) -> int: ...

    @property
    def digests(self) -> np.ndarray | None: ...

    def subset(self, indices: np.ndarray, /) -> Self: ...


class Pixels(Protocol):
    """Images [n,H,W,C] in memory, in a file or anywhere else."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


RowsT = TypeVar("RowsT", bound=Rows)


def copies_in(rows: Rows, others: Rows) -> np.ndarray:
    """For each of `rows`, whether `others` are known to hold it too."""
    if rows.digests is None or others.digests is None:
        return np.zeros(len(rows), bool)
    return np.isin(rows.digests, others.digests)


class Split:
    """Images of one shape, made by `load_images`, `load_inputs` or `Split.from_arrays`.

    Attributes:
        image_shape: (H, W, C).
        names: for each image, its file or its row, such as `digits.npz[12]`.
        labels: int64 [n] indices into the data set's class names, or None.
        digests: uint64 [n], by which a run knows each image again, or None.
    """

    def __init__(
        self,
        pixels: Pixels,
        rows: np.ndarray,
        names: Sequence[str],
        labels: np.ndarray | None,
        originals: Callable[[np.ndarray], Iterator[Image.Image]] | None = None,
        digests: np.ndarray | None = None,
    ) -> None:
        _, height, width, channels = pixels.shape
        self.image_shape: tuple[int, int, int] = (height, width, channels)
        self.names = names
        self.labels = labels
        self.digests = digests
        self._pixels = pixels
        self._rows = rows
        self._originals = originals

    @classmethod
    def from_arrays(cls, images: ArrayLike, labels: ArrayLike | None = None) -> Split:
        """Wraps `images` [n,H,W] or [n,H,W,C], uint8 or floats in [0, 1], and `labels` [n]."""
        pixels = np.asarray(images)
        if pixels.ndim == 3:
            pixels = pixels[..., None]
        if pixels.ndim != 4:
            raise UsageError(f"Images must have shape [n,H,W] or [n,H,W,C], not {pixels.shape}.")
        if pixels.dtype != np.uint8 and not np.all((pixels >= 0) & (pixels <= 1)):
            raise UsageError("Images must be uint8, or floats in [0, 1] without NaN. Rescale them.")
        count = len(pixels)
        classes = None if labels is None else np.asarray(labels, np.int64)
        if classes is not None and classes.shape != (count,):
            raise UsageError(
                f"{count} images need labels of shape ({count},), not {classes.shape}."
            )
        return cls(pixels, np.arange(count), [f"images[{row}]" for row in range(count)], classes)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Split of {len(self)} images of shape {self.image_shape}>"

    def read(self, indices: ArrayLike) -> np.ndarray:
        """The images at `indices` [n], as float32 [n,H,W,C] in [0, 1]."""
        pixels = self._pixels[self._rows[np.asarray(indices, np.int64)]]
        if pixels.dtype == np.uint8:
            return pixels / np.float32(255)
        return pixels.astype(np.float32)

    @property
    def is_framed(self) -> bool:
        """Whether the images are figures that were cut from pictures."""
        return self._originals is not None

    def originals(self, indices: ArrayLike) -> Iterator[Image.Image]:
        """The pictures that the framed images at `indices` [n] were cut from, read again."""
        assert self._originals is not None
        return self._originals(self._rows[np.asarray(indices, np.int64)])

    def gather(self, indices: tf.Tensor) -> tf.Tensor:
        """`read` as a TensorFlow op, for use inside `Dataset.map`."""
        indices = tf.convert_to_tensor(indices)
        images = tf.numpy_function(self.read, [indices], tf.float32, stateful=False)
        return tf.ensure_shape(images, indices.shape.concatenate(self.image_shape))

    def subset(self, indices: ArrayLike) -> Split:
        """The images at `indices` [n], in that order. No pixels are copied."""
        chosen = np.asarray(indices, np.int64)
        labels = None if self.labels is None else self.labels[chosen]
        labels = None if labels is None or (labels < 0).any() else labels
        names = [self.names[i] for i in chosen]
        digests = None if self.digests is None else self.digests[chosen]
        return Split(self._pixels, self._rows[chosen], names, labels, self._originals, digests)

    def joined(self, other: Split) -> Split:
        """These images and then those of an `other` split of the same data. No label is -1."""
        both = self, other
        labels = None
        if any(each.labels is not None for each in both):
            own = (np.full(len(e), -1) if e.labels is None else e.labels for e in both)
            labels = np.concatenate(list(own))
        rows, names = np.concatenate([self._rows, other._rows]), [*self.names, *other.names]
        digests = np.concatenate([np.asarray(each.digests) for each in both])
        return Split(self._pixels, rows, names, labels, self._originals, digests)

    def batches(self, batch_size: int) -> tf.data.Dataset:
        """Every image once, in order, as float32 [n,H,W,C]. The last batch may be short."""
        return untuned(tf.data.Dataset.range(len(self)).batch(batch_size).map(self.gather))


@dataclass(frozen=True)
class DataSet(Generic[RowsT]):
    """What the data sets share. Each has the splits `train`, `validation` and `test`.

    Attributes:
        pixel_range: black and white, if the pixels had to be brought to 8 bits.
        trained_on: the held-out splits that hold only what the run at hand was trained on.
    """

    name: str
    pixel_range: Range | None = field(default=None, kw_only=True)
    trained_on: tuple[str, ...] = field(default=(), kw_only=True)

    def split(self, name: str) -> RowsT:
        """The split called `train`, `validation` or `test`. Raises if it is empty."""
        if name not in SPLIT_NAMES:
            raise UsageError(f"There is no split {name!r}. Choose from {', '.join(SPLIT_NAMES)}.")
        if not (rows := getattr(self, name)):
            raise UsageError(f"{self.name} has no {name} part. Add one, or choose other data.")
        return rows

    def called(self, split: str) -> str:
        """What to call a split before a user: "training", if none of it was held out."""
        train = vars(self)["train"]
        is_seen = split in self.trained_on or (train and copies_in(self.split(split), train).all())
        return "training" if is_seen else split


@dataclass(frozen=True)
class ImageData(DataSet[Split]):
    """A data set in three disjoint splits. `class_names` is None when it has no labels.

    The held-out splits may lack labels that the training images have. Figures that were
    framed without their slant make it `is_upright`.
    """

    train: Split
    validation: Split
    test: Split
    class_names: tuple[str, ...] | None
    is_upright: bool = False
