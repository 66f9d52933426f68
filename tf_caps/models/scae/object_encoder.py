"""From the parts of an image to the codes that object capsules read."""

import math
from typing import Any

import tensorflow as tf

from tf_caps.layers import SetTransformer
from tf_caps.layers.capsules.dense import CapsuleDense, mlp
from tf_caps.layers.composite import Composite
from tf_caps.models.scae.config import ScaeConfig


class ObjectEncoder(Composite):
    """Gives codes [B,Q,D] for M parts.

    Parts have "poses" [B,M,6], "presence" [B,M], "features" [B,M,F] and, if `config.tokens` is
    "template", their coloured templates as "appearance" [B,M,h*w*C].
    """

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.code_shape = (config.num_codes or config.num_capsules, config.code_width)
        if config.tokens == "embedding":
            self.projection = CapsuleDense(config.num_parts, config.token_width, name="projection")
        if config.object_encoder == "mlp":
            self.network = mlp([config.code_width], math.prod(self.code_shape), name="network")
        else:
            self.network = SetTransformer(
                self.code_shape[0],
                width=config.token_width,
                output_width=config.code_width,
                num_blocks=config.num_blocks,
                num_heads=config.num_heads,
                masking=config.masking,
                name="network",
            )

    def call(self, parts: dict[str, tf.Tensor]) -> tf.Tensor:
        poses, presence = parts["poses"], parts["presence"]
        if self.config.stop_part_gradients:
            poses, presence = tf.stop_gradient(poses), tf.stop_gradient(presence)
        tokens = tf.concat([poses, 1 - presence[..., None], parts["features"]], -1)
        if self.config.tokens == "embedding":
            # Each part's own weights say which part it is, as its template otherwise would.
            tokens = tf.transpose(self.projection(tf.transpose(tokens, [1, 0, 2])), [1, 0, 2])
        else:
            tokens = tf.concat([tokens, tf.stop_gradient(parts["appearance"])], -1)
        if self.config.object_encoder == "mlp":
            joined = tf.reshape(tokens, [-1, tokens.shape[1:].num_elements()])
            return tf.reshape(self.network(joined), [-1, *self.code_shape])
        return self.network(tokens, presence)
