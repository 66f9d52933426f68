"""The task that needs no labels: to say which kind stands at each frame of a worn strip."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_caps.documents.alignment import GAP
from tf_caps.models.pages.capsules import Font
from tf_caps.models.pages.network import ROW, STRIDE
from tf_caps.models.pages.wear import worn

_NOTHING_WEIGHT = 0.3


def output_of(kinds: np.ndarray | int) -> np.ndarray | int:
    """Output 0 stands for nothing, and output 1 for a gap between words."""
    return kinds - GAP + 1


class Spotting:
    """Strips [HEIGHT,W] end to end, with the output that the `font` finds at each column."""

    def __init__(self, font: Font, inks: Sequence[np.ndarray]) -> None:
        self._ink = np.pad(np.hstack(inks), [(0, 0), (ROW // 4, ROW)])
        self._outputs, start = np.zeros(self._ink.shape[1], "int32"), ROW // 4
        for ink, found in zip(inks, font.explain(inks), strict=True):
            kinds, columns = font.with_gaps(found)
            self._outputs[start + columns - np.arange(STRIDE)[:, None]] = output_of(kinds)
            start += ink.shape[1]

    def batch(self, count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        columns = random.integers(len(self._outputs) - ROW, size=(count, 1)) + np.arange(ROW)
        rows = worn(self._ink[:, columns].swapaxes(0, 1), random)
        return {"ink": rows, "outputs": self._outputs[columns[:, 1::STRIDE]]}


def spotting_loss(outputs: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(outputs, logits)
    return tf.reduce_mean(losses * tf.where(outputs > 0, 1.0, _NOTHING_WEIGHT))
