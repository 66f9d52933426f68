"""Runs functions of images over a whole split."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.data import Split

Arrays = dict[str, np.ndarray]
ImageFunction = Callable[[tf.Tensor], dict[str, tf.Tensor]]

_PIXELS_PER_BATCH = 200_000
_MOST_ROWS = 256  # much of what a model holds for an image does not shrink with the image
NOT_WORTH_TRACING = 4
_THUMBNAIL_SIDE = 32


class Traces:
    """Keeps a model's traced methods where TensorFlow will not find and export them."""

    _ROWS = 128

    def __init__(self) -> None:
        self.of = functools.cache(self._trace)

    def in_batches(self, method: Any, arrays: Sequence[Any], settings: tuple[Any, ...]) -> Any:
        """`method(*arrays, *settings)` as arrays, a few rows at a time."""
        specs = tuple(tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in arrays)
        traced, starts = self.of(method, specs, settings), range(0, len(arrays[0]), self._ROWS)
        pieces = [traced(*(each[at : at + self._ROWS] for each in arrays)) for at in starts]
        return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *pieces)

    @staticmethod
    def _trace(method: Any, specs: tuple[tf.TensorSpec, ...], settings: tuple[Any, ...]) -> Any:
        function = tf.function(lambda *tensors: method(*tensors, *settings), autograph=False)
        return function.get_concrete_function(*specs)


def in_batches(function: ImageFunction, images: Split) -> Iterator[Arrays]:
    """Yields the outputs of `function` for consecutive batches of `images`."""
    height, width, _ = shape = images.image_shape
    rows = np.clip(_PIXELS_PER_BATCH // (height * width), 1, _MOST_ROWS)
    if 0 < len(images) <= rows:  # tracing takes longer than one batch does without a graph
        batch = tf.constant(images.read(np.arange(len(images))))
        yield {name: np.asarray(value) for name, value in function(batch).items()}
        return
    traced = tf.function(function, input_signature=[tf.TensorSpec((None, *shape))], autograph=False)
    for batch in images.batches(rows):
        yield {name: value.numpy() for name, value in traced(batch).items()}


def collect(function: ImageFunction, images: Split) -> Arrays:
    """The outputs of `function`, with a row for each image."""
    return joined(list(in_batches(function, images)))


def joined(pieces: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def sample(images: Split, limit: int) -> Split:
    """At most `limit` of `images` in a random order, which is the same every time."""
    return images.subset(np.random.default_rng(0).permutation(len(images))[:limit])


def thumbnails(images: tf.Tensor) -> tf.Tensor:
    """The pixels of images [B,H,W,C] as rows, shrunk first if a side is over 32."""
    size = [min(side, _THUMBNAIL_SIDE) for side in images.shape[1:3]]
    small = tf.image.resize(images, size, antialias=True)
    return tf.reshape(small, [-1, small.shape[1:].num_elements()])
