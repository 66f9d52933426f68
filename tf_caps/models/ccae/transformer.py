"""Capsules that are read from a set transformer, as in the paper."""

from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers import ObjectDecoder, SetTransformer
from tf_caps.layers.capsules.dense import CapsuleDense
from tf_caps.models.ccae.config import CcaeConfig

_LEAST_SCALE = 0.01  # that of `ObjectDecoder`


class TransformerCapsules(keras.layers.Layer):
    """Encodes points [B,P,2] with presence [B,P], and decodes K capsules of M votes.

    Returns "presence" [B,K]; "votes" [B,K,M,2], "scales" [B,K,M] and "vote_presence" [B,K,M], the
    arguments of a `ConstellationMixture`; and "deformation" [B].
    """

    def __init__(self, config: CcaeConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        is_baseline = config.decoder == "points"
        self.encoder = SetTransformer(
            config.num_capsules,
            width=config.token_width,
            output_width=config.code_width,
            num_blocks=config.num_blocks,
            num_heads=config.num_heads,
            name="encoder",
        )
        self.decoder = ObjectDecoder(
            config.num_capsules,
            config.num_votes,
            code_layers=config.capsule_layers,
            hidden=config.capsule_hidden,
            noise=config.presence_noise,
            similarity=True,
            deformations=config.deformations and not is_baseline,
            name="decoder",
        )
        for head in (self.decoder.pose_head, *self.decoder.deformation_heads):
            head.gain = config.pose_gain
        if is_baseline:
            self.point_head = CapsuleDense(
                config.num_capsules, 2 * config.num_votes, gain=config.pose_gain, name="point_head"
            )

    def build(self, points_shape: tuple[int, ...]) -> None:
        points = tf.zeros((1, *points_shape[1:]))
        presence = tf.ones(points.shape[:2])
        self.decoder(self.encoder(points, presence))
        # Capsules that start compact learn to follow clusters. Wide ones can stay interleaved.
        self.decoder.part_layout.assign(self.config.pose_gain * self.decoder.part_layout)
        self.call(points, presence)

    def call(
        self, points: tf.Tensor, presence: tf.Tensor, training: bool = False
    ) -> dict[str, tf.Tensor]:
        config = self.config
        center = tf.zeros_like(points[:, :1])
        if config.center_scenes:
            count = tf.maximum(tf.reduce_sum(presence, 1, keepdims=True), 1.0)
            center = tf.matmul((presence / count)[:, None], points)
        states = self.decoder.states(self.encoder(config.input_gain * (points - center), presence))
        capsule_presence = self.decoder.presence(self.decoder.presence_logits(states), training)
        capsules = self.decoder.votes(states, capsule_presence, training)
        if config.equal_votes:
            # Otherwise a capsule can score by copying any two points with sharp votes, and
            # blurring or switching off the rest.
            each = tf.ones(config.num_votes)
            capsules["scales"] = tf.reduce_mean(capsules["scales"], -1, keepdims=True) * each
            capsules["vote_presence"] = capsule_presence[..., None] * each
        if config.decoder == "points":
            places = tf.transpose(self.point_head(states), [1, 0, 2])
            places = tf.reshape(places, [-1, config.num_capsules, config.num_votes, 2])
        else:
            places = capsules["votes"][..., 2::3]  # the translation of each vote's pose
        return capsules | {
            "presence": capsule_presence,
            "votes": places + center[:, None],
            "scales": _LEAST_SCALE + config.scale_gain * (capsules["scales"] - _LEAST_SCALE),
        }
