"""The data that was given to Keras's `fit`, in any of its forms, as something to sample from."""

import itertools
import threading
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

_MOST_BYTES = 2**29  # of a sample, and of what is kept of a generator


class FitData:
    """Arrays `x` and `y`, or batches `x`: a dataset, a `PyDataset` or a generator.

    Batches `may_be_endless`. Of arrays, the last `validation_split` is no training data.
    """

    def __init__(
        self, x: Any, y: Any = None, may_be_endless: bool = False, validation_split: float = 0.0
    ) -> None:
        self._y, self._may_be_endless, self._validation_split = y, may_be_endless, validation_split
        #: What Keras is to read in place of `x`, since a generator can be read only once.
        self.x = self._source = x
        if isinstance(x, Generator):
            self._source, self._may_be_endless = _Replay(x), True
            self.x = iter(self._source)

    def sample(self, limit: int) -> tuple[Any, Any]:
        """The inputs and the labels, or None, of at most `limit` examples, as NumPy arrays.

        The examples are drawn at random, and alike each time, from all that there are, or from
        the first ones if there may be no end. They take half a gigabyte at most.
        """
        random, pieces, keys = np.random.default_rng(0), [], np.zeros(0)
        for batch in self._batches():
            pieces.append(batch)
            keys = np.append(keys, random.random(_rows(batch)))
            limit = min(limit, max(_MOST_BYTES * _rows(batch) // max(_size(batch), 1), 1))
            if self._may_be_endless and len(keys) >= limit:
                break
            if len(keys) > 2 * limit:
                pieces, keys = [_lowest(pieces, keys, limit)], np.sort(keys)[:limit]
        inputs, labels, _ = keras.utils.unpack_x_y_sample_weight(_lowest(pieces, keys, limit))
        return inputs, labels

    def _batches(self) -> Iterable[Any]:
        source = self._source
        if isinstance(source, keras.utils.PyDataset):
            count = source.num_batches
            source = (self.x[n] for n in (itertools.count() if count is None else range(count)))
        elif _is_arrays(source):
            whole = _as_arrays(keras.utils.pack_x_y_sample_weight(source, self._y))
            rows = int(_rows(whole) * (1 - self._validation_split))
            return [tf.nest.map_structure(lambda each: each[:rows], whole)]
        return map(_as_arrays, source)


class _Replay:
    """Each pass starts with the generator's first batches, which are kept."""

    def __init__(self, batches: Iterator[Any]) -> None:
        self._batches, self._size = batches, 0
        self._kept: list[Any] = []
        self._lock = threading.Lock()  # Keras reads ahead in a thread of its own

    def __iter__(self) -> Iterator[Any]:
        yield from list(self._kept)
        while (batch := self._next()) is not None:
            yield batch

    def _next(self) -> Any:
        with self._lock:
            batch = next(self._batches, None)
            if batch is not None and self._size < _MOST_BYTES:
                self._kept.append(tf.nest.map_structure(np.array, batch))  # it may reuse its arrays
                self._size += _size(self._kept[-1])
            return batch


def _lowest(pieces: list[Any], keys: np.ndarray, count: int) -> Any:
    """The `count` rows of `pieces` that have the lowest `keys`, in that order."""

    def chosen(*parts: np.ndarray) -> np.ndarray:
        return (np.concatenate(parts) if parts[1:] else parts[0])[np.argsort(keys)[:count]]

    return tf.nest.map_structure(chosen, *pieces)


def _is_arrays(data: Any) -> bool:
    return all(hasattr(each, "__array__") for each in tf.nest.flatten(data))


def _as_arrays(batch: Any) -> Any:
    return tf.nest.map_structure(np.asarray, batch)


def _rows(batch: Any) -> int:
    return len(tf.nest.flatten(batch)[0])


def _size(batch: Any) -> int:
    return sum(each.nbytes for each in tf.nest.flatten(batch))
