"""Attention normalisation, which carries an encoder's features into a conditioned decoder."""

from typing import Any, Literal

import keras
import tensorflow as tf

from tf_caps.layers.feature_maps.batch_norm import FusedBatchNormalization
from tf_caps.layers.feature_maps.convolution import Convolution

Statistics = Literal["batch", "instance", "layer"]
Gate = Literal["sigmoid", "linear"]

_EPSILON = 1e-5


def normalization(
    statistics: Statistics, affine: bool = True, name: str | None = None
) -> keras.Layer:
    """Standardises maps [B,H,W,C] over B, H, W (batch), H, W (instance) or H, W, C (layer)."""
    shared = {"epsilon": _EPSILON, "center": affine, "scale": affine, "name": name}
    if statistics == "batch":
        kind = FusedBatchNormalization if affine else keras.layers.BatchNormalization
        return kind(momentum=0.9, **shared)
    return keras.layers.GroupNormalization({"instance": -1, "layer": 1}[statistics], **shared)


@keras.saving.register_keras_serializable("tf_caps")
class AttentionNormalization(keras.Layer):
    """One scale of FAE-GAN's multi-scale attention normalisation (MAN).

    Called on `features` [B,H,W,C] and a `guide` [B,H,W,G], it returns [B,H,W,C]:

        hidden = relu(conv(guide))
        attention, bias = 2 sigmoid(conv(hidden)), conv(hidden)
        features + conv(relu(attention * normalize(features) + bias))

    The paper describes this in words; the formula is a reconstruction.

    Args:
        hidden: the channels of `hidden`.
        statistics: what `normalize` averages over: "batch", "instance" or "layer".
        gate: "sigmoid" as above, or "linear" for SPADE's 1 + conv(hidden).
    """

    def __init__(
        self,
        hidden: int = 128,
        statistics: Statistics = "batch",
        gate: Gate = "sigmoid",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if statistics not in ("batch", "instance", "layer") or gate not in ("sigmoid", "linear"):
            raise ValueError(
                "statistics must be batch, instance or layer, and gate sigmoid or linear, "
                f"not {statistics!r} and {gate!r}."
            )
        self.hidden = hidden
        self.statistics = statistics
        self.gate = gate

    def build(self, features_shape: tuple[Any, ...], guide_shape: tuple[Any, ...]) -> None:
        *grid, channels = features_shape
        self.normalize = normalization(self.statistics, affine=False, name="normalize")
        self.embed = Convolution(self.hidden, 3, activation="relu", name="embed")
        self.modulation = Convolution(2 * channels, 3, name="modulation")
        self.residual = Convolution(channels, 3, name="residual")
        self.normalize.build(features_shape)
        self.embed.build(guide_shape)
        self.modulation.build((*grid, self.hidden))
        self.residual.build(features_shape)

    def call(
        self,
        features: tf.Tensor,
        guide: tf.Tensor,
        training: bool = False,
        return_attention: bool = False,
    ) -> Any:
        logits, bias = tf.split(self.modulation(self.embed(guide)), 2, axis=-1)
        attention = 2 * tf.sigmoid(logits) if self.gate == "sigmoid" else 1 + logits
        modulated = attention * self.normalize(features, training=training) + bias
        result = features + self.residual(tf.nn.relu(modulated))
        return (result, attention) if return_attention else result

    def get_config(self) -> dict[str, Any]:
        own = {"hidden": self.hidden, "statistics": self.statistics, "gate": self.gate}
        return super().get_config() | own
