"""Joins two views into one opinion, in which each label keeps its share."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.replicas import all_rows
from tf_caps.models.mlcr.pseudo_labels import label_shares

_REMEMBERED = 1024
_SHARPNESS = 4.0  # the logit of a target whose score is one deviation above its threshold


class Consensus(Composite):
    """Remembers the views' logits [n,V,C] of recent faces, to know their scale and their ranks."""

    def __init__(self, views: int, labels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        fixed: dict[str, Any] = {"trainable": False, "aggregation": "only_first_replica"}
        self.recent = self.add_weight((_REMEMBERED, views, labels), "zeros", name="recent", **fixed)
        self.shares = self.add_weight((2, labels), "zeros", name="shares", **fixed)

    def begin(self, labels: np.ndarray) -> None:
        """Takes the range in which each label's share lies, to within two standard errors."""
        shares = label_shares(labels)
        error = np.sqrt(shares * (1 - shares) / np.maximum(np.sum(labels >= 0, 0), 1))
        reach = np.minimum(2 * error, np.minimum(shares, 1 - shares) / 2)
        self.shares.assign([shares - reach, shares + reach])

    def remember(self, logits: tf.Tensor) -> None:
        newest = all_rows(tf.cast(tf.stop_gradient(logits), tf.float32))
        self.recent.assign(tf.concat([newest, self.recent], 0)[:_REMEMBERED])

    def settle(self, logits: np.ndarray) -> None:
        """Forgets all but these."""
        self.recent.assign(np.resize(logits, self.recent.shape))

    def joined(self, logits: tf.Tensor, votes: Any = 1.0) -> tf.Tensor:
        """[B,C]. Whether a view is always sure or never, it counts for its `votes` [V,1]."""
        weights = votes / (tf.math.reduce_std(self._filled(), 0) + 1e-3)
        return tf.reduce_sum(logits * weights, 1) / tf.reduce_sum(weights, 0)

    def targets(self, logits: tf.Tensor, votes: Any = 1.0) -> tf.Tensor:
        """[B,C], above a half for about as large a share of faces as has each label.

        So the views cannot come to agree on a rare label by always saying "absent".
        """
        usual = self.joined(self._filled(), votes)
        ranks = tf.minimum(tf.cast(self.shares * _REMEMBERED, tf.int32), _REMEMBERED - 1)
        falling = tf.sort(tf.transpose(usual), direction="DESCENDING")
        # Halfway between both ends, so that it falls into a clear gap that lies within the range.
        thresholds = tf.reduce_mean(tf.gather(falling, tf.transpose(ranks), batch_dims=1), 1)
        scores = self.joined(logits, votes) - thresholds
        scores /= tf.math.reduce_std(usual, 0) + 1e-3
        return tf.stop_gradient(tf.sigmoid(_SHARPNESS * scores))

    def _filled(self) -> tf.Tensor:
        """The memory, repeated while it is short. Its blank rows would outrank any rare label."""
        count = tf.math.count_nonzero(tf.reduce_any(self.recent.value != 0, [1, 2]), dtype=tf.int32)
        return tf.gather(self.recent.value, tf.range(_REMEMBERED) % tf.maximum(count, 1))
