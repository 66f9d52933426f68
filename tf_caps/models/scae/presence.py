"""Where the object capsules' presences are read from."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.layers import ObjectDecoder
from tf_caps.layers.capsules.dense import batch_norm, dense
from tf_caps.models.scae.config import ScaeConfig


class Readout(NamedTuple):
    states: tf.Tensor  # [K,B,hidden]
    logits: tf.Tensor  # [B,K]
    embedding: tf.Tensor  # [B,F], what all the logits depend on


class CapsulePresence(keras.layers.Layer):
    """As in the paper, each capsule says whether it is there."""

    def read(
        self, decoder: ObjectDecoder, codes: tf.Tensor, summary: tf.Tensor | None, training: bool
    ) -> Readout:
        """From the object encoder's `codes` [B,Q,D] or the part encoder's `summary` [B,F]."""
        states = decoder.states(codes)
        return Readout(states, decoder.presence_logits(states), tf.reduce_mean(codes, 1))

    def calibrate(self, decoder: ObjectDecoder, codes: tf.Tensor) -> None:
        """Makes `read` answer for such `codes` outside training as it does within."""

    def last_inputs(self, read: Readout) -> tf.Tensor:
        """[B,K,F], what each logit is linear in, or [B,1,F] if that is the same for all."""
        return tf.transpose(read.states, [1, 0, 2])

    def last_weights(self, decoder: ObjectDecoder) -> tuple[tf.Tensor, tf.Tensor]:
        """The kernel [K,F] and bias [K] that give the logits."""
        return decoder.presence_head.kernel[..., 0], decoder.presence_head.bias[:, 0, 0]

    def set_last_weights(self, decoder: ObjectDecoder, kernel: tf.Tensor, bias: tf.Tensor) -> None:
        decoder.presence_head.set_weights([kernel[..., None], bias[:, None, None]])


class SpreadPresence(CapsulePresence):
    """Codes start almost equal, and so would presences, where information has no gradient."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.code_norm, self.logit_norm = batch_norm("code_norm"), batch_norm("logit_norm")

    def read(
        self, decoder: ObjectDecoder, codes: tf.Tensor, summary: tf.Tensor | None, training: bool
    ) -> Readout:
        plain = super().read(decoder, self.code_norm(codes, training=training), summary, training)
        return plain._replace(logits=self.logit_norm(plain.logits, training=training))

    def calibrate(self, decoder: ObjectDecoder, codes: tf.Tensor) -> None:
        # At a high learning rate, codes drift by more than their spread, and moving averages lag.
        _take_statistics(self.code_norm, codes)
        states = decoder.states(self.code_norm(codes, training=False))
        _take_statistics(self.logit_norm, decoder.presence_logits(states))


class EncoderPresence(CapsulePresence):
    """The image encoder says which capsules are there, and they only vote."""

    def __init__(self, num_capsules: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.logits = dense(num_capsules, name="logits")

    def read(
        self, decoder: ObjectDecoder, codes: tf.Tensor, summary: tf.Tensor | None, training: bool
    ) -> Readout:
        return Readout(decoder.states(codes), self.logits(summary), summary)

    def last_inputs(self, read: Readout) -> tf.Tensor:
        return read.embedding[:, None]

    def last_weights(self, decoder: ObjectDecoder) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.transpose(self.logits.kernel), self.logits.bias.value

    def set_last_weights(self, decoder: ObjectDecoder, kernel: tf.Tensor, bias: tf.Tensor) -> None:
        self.logits.set_weights([tf.transpose(kernel), bias])


def presence_for(config: ScaeConfig) -> CapsulePresence:
    if config.presence_source == "encoder":
        return EncoderPresence(config.num_capsules, name="presence")
    return (SpreadPresence if config.information_weight else CapsulePresence)(name="presence")


def _take_statistics(norm: keras.layers.BatchNormalization, inputs: tf.Tensor) -> None:
    mean, variance = tf.nn.moments(tf.reshape(inputs, [-1, inputs.shape[-1]]), 0)
    norm.moving_mean.assign(mean)
    norm.moving_variance.assign(variance)
