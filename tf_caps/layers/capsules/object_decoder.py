"""Object capsules: from a code to each object's presence and its votes for the parts."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.capsules.dense import CapsuleDense
from tf_caps.layers.capsules.poses import compose, pose_from_raw
from tf_caps.layers.replicas import uniform_noise


@keras.saving.register_keras_serializable("tf_caps")
class ObjectDecoder(keras.layers.Layer):
    """The object decoder of Stacked Capsule Autoencoders (Kosiorek et al., 2019).

    Takes codes [B,Q,D], where Q divides the number of capsules K. Returns "presence" [B,K];
    "votes" [B,K,M,6], "scales" [B,K,M] and "vote_presence" [B,K,M], the arguments of a
    `VoteMixture`; and "deformation" [B], half the summed squares of the deformations.

    Args:
        num_votes: M, the votes of each capsule.
        code_layers: the widths of each capsule's first MLP. Its last layer is linear.
        hidden: the hidden width of each capsule's second MLP.
        group_size: if set, presence is a softmax within each run of this many capsules, not a
            sigmoid of each.
        noise: half the width of the uniform noise on presence logits in training.
        similarity: poses have no shear and one scale.
        deformations: whether the pose of a part within its object may depend on the input.
    """

    def __init__(
        self,
        num_capsules: int,
        num_votes: int,
        code_layers: Sequence[int] = (128, 32),
        hidden: int = 128,
        group_size: int | None = None,
        noise: float = 2.0,
        similarity: bool = False,
        deformations: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_capsules = num_capsules
        self.num_votes = num_votes
        self.group_size = group_size
        self.noise = noise
        self.similarity = similarity
        self.code_network = [
            CapsuleDense(
                num_capsules, width, "relu" if depth < len(code_layers) else None, name="code_layer"
            )
            for depth, width in enumerate(code_layers, 1)
        ]
        self.hidden_layer = CapsuleDense(num_capsules, hidden, "relu", name="hidden_layer")
        # Separate heads are one wide layer whose output needs no slicing.
        self.presence_head = CapsuleDense(num_capsules, 1, name="presence_head")
        self.pose_head = CapsuleDense(num_capsules, 6, name="pose_head")
        self.vote_logit_head = CapsuleDense(num_capsules, num_votes, name="vote_logit_head")
        self.scale_head = CapsuleDense(num_capsules, num_votes, name="scale_head")
        self.deformation_heads = [
            CapsuleDense(num_capsules, num_votes, use_bias=False, name="deformation_head")
            for _ in range(6 * deformations)
        ]
        self.seeds = keras.random.SeedGenerator()

    def build(self, codes_shape: tuple[int, ...]) -> None:
        limit = math.sqrt(6 / (self.num_capsules * (self.num_votes + 6)))
        self.part_layout = self.add_weight(
            (6, self.num_capsules, 1, self.num_votes),
            keras.initializers.RandomUniform(-limit, limit),
            name="part_layout",
        )
        self.call(tf.zeros((1, *codes_shape[1:])))

    def call(self, codes: tf.Tensor, training: bool = False) -> dict[str, tf.Tensor]:
        states = self.states(codes)
        presence = self.presence(self.presence_logits(states), training)
        return {"presence": presence, **self.votes(states, presence, training)}

    def states(self, codes: tf.Tensor) -> tf.Tensor:
        """Codes [B,Q,D] -> each capsule's last hidden layer, [K,B,hidden]."""
        states = tf.transpose(codes, [1, 0, 2])
        for layer in self.code_network:
            states = layer(states)
        return self.hidden_layer(tf.pad(states, [[0, 0], [0, 0], [0, 1]], constant_values=1.0))

    def presence_logits(self, states: tf.Tensor) -> tf.Tensor:
        """[K,B,hidden] -> [B,K]"""
        return tf.transpose(tf.squeeze(self.presence_head(states), -1))

    def presence(self, logits: tf.Tensor, training: bool = False) -> tf.Tensor:
        """[B,K] -> [B,K]"""
        logits = self._noisy(logits, training)
        if self.group_size is None:
            return tf.sigmoid(logits)
        grouped = tf.nn.softmax(tf.reshape(logits, [-1, self.group_size]))
        return tf.reshape(grouped, [-1, self.num_capsules])

    def poses(self, states: tf.Tensor) -> tf.Tensor:
        """[K,B,hidden] -> each object's own pose, [B,K,6]."""
        raw = tf.unstack(_batch_first(self.pose_head(states)), axis=-1)
        return pose_from_raw(raw, self.similarity).vector()

    def votes(
        self, states: tf.Tensor, presence: tf.Tensor, training: bool = False
    ) -> dict[str, tf.Tensor]:
        """All that `call` returns but the presence, from `states` and `presence` [B,K]."""
        raw_parts = tf.unstack(self.part_layout)
        deformation = tf.zeros_like(presence[:, 0])
        for entry, head in enumerate(self.deformation_heads):
            offset = head(states)
            raw_parts[entry] += offset
            deformation += 0.5 * tf.reduce_sum(tf.square(offset), [0, 2])
        object_pose = pose_from_raw(tf.split(self.pose_head(states), 6, -1), self.similarity)
        votes = compose(object_pose, pose_from_raw(raw_parts, self.similarity))
        vote_logits = self._noisy(_batch_first(self.vote_logit_head(states)), training)
        return {
            # One transpose is several times faster than stacking along the last axis.
            "votes": tf.transpose(tf.stack(votes), [2, 1, 3, 0]),
            "scales": tf.nn.softplus(_batch_first(self.scale_head(states)) + 0.5) + 0.01,
            "vote_presence": presence[..., None] * tf.sigmoid(vote_logits),
            "deformation": deformation,
        }

    def _noisy(self, logits: tf.Tensor, training: bool) -> tf.Tensor:
        if training and self.noise:
            return logits + uniform_noise(logits, self.noise, self.seeds)
        return logits


def _batch_first(values: tf.Tensor) -> tf.Tensor:
    return tf.transpose(values, [1, 0, 2])
