"""From an image to the pose, presence and special features of each part."""

from typing import Any, Literal

import keras
import tensorflow as tf

from tf_caps.layers.capsules.dense import CapsuleDense, dense
from tf_caps.layers.capsules.encoders import encoder_factory
from tf_caps.layers.capsules.poses import pose_from_raw
from tf_caps.layers.replicas import uniform_noise

Pooling = Literal["attention", "part_attention", "mean", "dense"]

_SPREAD_STEP = 0.3


@keras.saving.register_keras_serializable("tf_caps")
class PartEncoder(keras.layers.Layer):
    """The part encoder of Stacked Capsule Autoencoders (Kosiorek et al., 2019).

    Takes images [B,H,W,C]. Returns "poses" [B,M,6] (the rows of a 2x3 matrix from template to
    canvas), "presence" [B,M], "features" [B,M,num_features] and the pooled "summary" [B,F].

    Args:
        encoder: a built-in or registered feature extractor.
        pooling: "part_attention" gives each part one attention map, as the paper describes.
            "attention" is the released code, where a part's numbers come from different maps.
            "mean" averages over positions and "dense" flattens them.
        noise: half the width of the uniform noise on presence logits in training.
        similarity: poses have no shear and one scale.
        spread: parts start small and scattered, each near a learned pose of its own. Without
            this, high learning rates collapse them.
    """

    def __init__(
        self,
        num_parts: int,
        num_features: int = 16,
        encoder: str = "paper",
        pooling: Pooling = "attention",
        noise: float = 2.0,
        similarity: bool = False,
        spread: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_parts = num_parts
        self.num_features = num_features
        self.pooling = pooling
        self.noise = noise
        self.similarity = similarity
        self.spread = spread
        self.extractor = encoder_factory(encoder)()
        self.extractor.name = "extractor"
        self.seeds = keras.random.SeedGenerator()

    def build(self, input_shape: tuple[int, ...]) -> None:
        maps = self._maps(tf.zeros((1, *input_shape[1:])), training=False)
        numbers = 6 + self.num_features + 1
        gain = 0.1 if self.spread else 1.0
        if self.pooling != "dense":
            self.position_bias = self.add_weight(maps.shape[1:], "zeros", name="position_bias")
        if self.pooling in ("attention", "part_attention"):
            self.attention = dense(self.num_parts, name="attention")
            self.head = CapsuleDense(self.num_parts, numbers, gain=gain, name="head")
        else:
            self.head = dense(self.num_parts * numbers, gain=gain, name="head")
        if self.spread:
            self.home_poses = self.add_weight((self.num_parts, 6), _scattered, name="home_poses")
        self._pool(maps)

    def call(self, images: tf.Tensor, training: bool = False) -> dict[str, tf.Tensor]:
        maps = self._maps(images, training)
        raw, features, logits = tf.split(self._pool(maps), [6, self.num_features, 1], axis=-1)
        logits = tf.squeeze(logits, -1)
        if self.spread:
            raw = self.home_poses + _SPREAD_STEP * raw
        if training and self.noise:
            logits += uniform_noise(logits, self.noise, self.seeds)
        return {
            "poses": pose_from_raw(tf.unstack(raw, axis=-1), self.similarity).vector(),
            "presence": tf.sigmoid(logits),
            "features": features,
            "summary": tf.reduce_mean(maps, axis=1),
        }

    def _maps(self, images: tf.Tensor, training: bool) -> tf.Tensor:
        """[B, positions, F]"""
        maps = self.extractor(images, training=training)
        return tf.reshape(maps, [-1, maps.shape[1:-1].num_elements(), maps.shape[-1]])

    def _pool(self, maps: tf.Tensor) -> tf.Tensor:
        """[B, positions, F] -> [B, M, numbers]"""
        if self.pooling == "dense":
            outputs = self.head(tf.reshape(maps, [-1, maps.shape[1:].num_elements()]))
        elif self.pooling == "mean":
            outputs = self.head(tf.reduce_mean(maps + self.position_bias, axis=1))
        else:
            maps += self.position_bias
            weights = tf.nn.softmax(tf.transpose(self.attention(maps), [0, 2, 1]))
            # Weights sum to one, so pooling before the 1x1 convolution gives the same for less.
            by_map = self.head(tf.transpose(tf.matmul(weights, maps), [1, 0, 2]))
            # The released code pools the i-th of all the numbers with map i mod M.
            outputs = tf.transpose(by_map, [1, 2, 0] if self.pooling == "attention" else [1, 0, 2])
        return tf.reshape(outputs, [-1, self.num_parts, 6 + self.num_features + 1])


def _scattered(shape: tuple[int, int], dtype: str | None = None) -> tf.Tensor:
    """Raw poses: a third of the canvas wide, at any angle, within its middle half."""
    centre = tf.constant([-0.8, -0.8, 0.0, 0.0, 0.0, 0.0], dtype)
    reach = tf.constant([0.0, 0.0, 0.5, 0.0, 0.1, 0.1], dtype)
    return centre + reach * keras.initializers.RandomUniform(-1, 1)(shape, dtype)
