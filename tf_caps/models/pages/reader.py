"""A network that spells strips out, with the letters that its outputs stand for."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.documents import direction, strips
from tf_caps.models.base import Tensors
from tf_caps.models.pages.config import PagesConfig
from tf_caps.models.pages.network import STRIDE, LineNetwork

_PADDING = 32  # further than the network sees, so that no neighbour in a batch matters
_WIDTHS, _LINES_AT_ONCE = 128, 8


class Spelling(NamedTuple):
    """A line's `text`, and for each character its `columns` in the strip and its `confidence`."""

    text: str
    columns: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Reader:
    """`letters` has a character for each output but the first, and starts with a space."""

    network: LineNetwork
    letters: str
    right_to_left: bool

    def spell(self, inks: Sequence[np.ndarray]) -> list[Spelling]:
        order, spelt = np.argsort([ink.shape[1] for ink in inks]), {}
        for start in range(0, len(inks), _LINES_AT_ONCE):
            rows = order[start : start + _LINES_AT_ONCE]
            # Few widths, since each one's kernels must be prepared.
            width = -(-(inks[rows[-1]].shape[1] + _PADDING) // _WIDTHS) * _WIDTHS
            batch = [np.pad(inks[n], [(0, 0), (0, width - inks[n].shape[1])]) for n in rows]
            for row, logits in zip(rows, self._traced(np.array(batch)), strict=True):
                outputs, frames, confidence = map(np.asarray, self._decode(logits))
                text = "".join(self.letters[each - 1] for each in outputs)
                spelt[row] = Spelling(text, STRIDE * frames + 1, confidence)
        return [spelt[row] for row in range(len(inks))]

    def of_picture(self, picture: tf.Tensor, config: PagesConfig) -> Tensors:
        """The "text" and the "confidence" of one line's `picture` [h,w,C], in stock ops."""
        ink = strips.line_strip(picture, config.x_height, config.slant or 0.0)
        logits = self._logits(tf.pad(ink, [[0, 0], [0, _PADDING]])[None])[0]
        outputs, _, confidence = self._decoded(logits)
        text = tf.strings.reduce_join(tf.gather(["", *self.letters], outputs))
        mean = tf.math.divide_no_nan(
            tf.reduce_sum(confidence), tf.cast(tf.size(outputs), "float32")
        )
        return {"text": text, "confidence": mean}

    @functools.cached_property
    def _traced(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(self._logits, [tf.TensorSpec([None, strips.HEIGHT, None])], False)

    @functools.cached_property
    def _decode(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(self._decoded, [tf.TensorSpec([None, None])], False)

    def _logits(self, inks: tf.Tensor) -> tf.Tensor:
        # On some CPUs, oneDNN convolves a batch of one 500 times slower than a batch of two.
        count = tf.shape(inks)[0]
        return self.network(tf.pad(inks, [[0, tf.maximum(2 - count, 0)], [0, 0], [0, 0]]))[:count]

    def _decoded(self, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The outputs [n] in the order of typing, their frames, and how sure each is."""
        frames = tf.range(tf.shape(logits)[0])[:: -1 if self.right_to_left else 1]
        shares = tf.nn.softmax(tf.gather(logits, frames))
        best = tf.argmax(shares, 1, tf.int32)
        starts = best != tf.pad(best, [[1, 0]], constant_values=-1)[:-1]
        runs = tf.cumsum(tf.cast(starts, tf.int32)) - 1
        found = best[starts], frames[starts], tf.math.segment_max(tf.reduce_max(shares, 1), runs)
        found = tuple(each[found[0] > 0] for each in found)
        # One space, and only between words.
        is_letter = found[0] > 1
        has_more = tf.cumsum(tf.cast(is_letter, tf.int32), reverse=True) > 0
        found = tuple(
            each[is_letter | (tf.pad(is_letter, [[1, 0]])[:-1] & has_more)] for each in found
        )
        ways = direction.directions(["", *self.letters], self.right_to_left)
        order = direction.turning(tf.gather(ways, found[0]))
        outputs, frames, confidence = (tf.gather(each, order) for each in found)
        return outputs, frames, confidence
