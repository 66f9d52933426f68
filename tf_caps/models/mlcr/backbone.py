"""What the frozen view sees of a face."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.backbones.frozen import Backbone, FrozenBackbone

_CELLS = 9


class FaceBackbone(FrozenBackbone):
    """Features [B,rows,width]. At each of two depths they describe the whole picture, each of the
    7x5 cells that the face fills, and the four margins around those.

    If a face and its mirror image have the same labels, `is_symmetric` joins left and right.
    """

    middle_block = 7

    def __init__(self, kind: Backbone, side: int, is_symmetric: bool, **kwargs: Any) -> None:
        super().__init__(kind, side, _CELLS, midway=True, **kwargs)
        cells = np.eye(_CELLS**2, dtype="float32").reshape(_CELLS, _CELLS, -1)
        if is_symmetric:
            cells = (cells + cells[:, ::-1]) / 2
        margins = cells[:1], cells[-1:], cells[1:-1, :2], cells[1:-1, -2:]
        face = cells[1:-1, 2:-2].reshape(-1, _CELLS**2)
        self.kept = np.unique(np.vstack([face, *(each.mean((0, 1)) for each in margins)]), axis=0)
        self.feature_shape = 2 * (1 + len(self.kept)), self.feature_shape[1]

    @property
    def identity(self) -> bytes:
        return f"face {len(self.kept)} ".encode() + super().identity

    def _pooled(self, tokens: tf.Tensor) -> tf.Tensor:
        whole, cells = tf.split(super()._pooled(tokens), [1, _CELLS**2], 1)
        return tf.concat([whole, tf.einsum("kc,bcw->bkw", self.kept, cells)], 1)
