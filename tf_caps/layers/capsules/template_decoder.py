"""Learned templates, and the distribution over images that they give once posed."""

import math
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from tf_caps.distributions import TemplateMixture
from tf_caps.layers.capsules.dense import CapsuleDense, dense, mlp
from tf_caps.layers.capsules.poses import as_matrices
from tf_caps.ops.backend import Backend

Mixing = Literal["alpha", "opacity", "temperature"]
Squashing = Literal["sigmoid", "clip"]

Parts = dict[str, tf.Tensor]

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


@keras.saving.register_keras_serializable("tf_caps")
class TemplateDecoder(keras.layers.Layer):
    """The part decoder of Stacked Capsule Autoencoders (Kosiorek et al., 2019).

    Takes parts as `PartEncoder` returns them: "poses" [B,M,6], "presence" [B,M] and, to colour
    the templates, "features" [B,M,F]. Calling it returns the tensor arguments of a
    `TemplateMixture`; `distribution` returns the mixture itself.

    Args:
        image_shape: (H, W, C) of the canvas.
        mixing: what decides which part owns a pixel. "alpha" is a learned map of logits, as in
            the released code; "opacity" a map in [0, 1], as in the paper; "temperature" the
            part's own brightness.
        squashing: how templates and colours are kept in [0, 1].
        scale: the standard deviation of a pixel, or None to learn it.
        gain: templates, alpha and background are stored divided by this, so that an optimiser
            of Adam's kind moves them this many times faster than other weights.
        alpha_bump: the height of a central bump in the initial alpha logits.
        predicted: each part's "features" add an offset to its template.
        backdrop: a last, extra template always spans the canvas. It takes its colour from the
            "summary" [B,F] of the whole image.
    """

    def __init__(
        self,
        num_parts: int,
        image_shape: tuple[int, int, int],
        template_size: int = 11,
        mixing: Mixing = "alpha",
        squashing: Squashing = "sigmoid",
        scale: float | None = 1.0,
        gain: float = 1.0,
        alpha_bump: float = 0.0,
        predicted: bool = False,
        backdrop: bool = False,
        backend: Backend = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_parts = num_parts
        self.image_shape = tuple(image_shape)
        self.template_size = template_size
        self.mixing = mixing
        self.squashing = squashing
        self.scale = scale
        self.gain = gain
        self.alpha_bump = alpha_bump
        self.predicted = predicted
        self.backdrop = backdrop
        self.backend = backend

    def build(self, parts_shape: dict[str, tuple[int, ...]]) -> None:
        channels = self.image_shape[2]
        shape = (self.num_parts + self.backdrop, self.template_size, self.template_size)
        self.raw_templates = self._add_fast_weight("templates", _orthogonal((*shape, channels)))
        self.raw_background = self._add_scalar("background", self.gain)
        if self.mixing == "temperature":
            self.raw_temperature = self._add_scalar("temperature")
        else:
            alpha = np.zeros(shape)
            alpha[: self.num_parts] = self.alpha_bump * _central_bump(self.template_size)
            self.raw_alpha = self._add_fast_weight("alpha", alpha)
            self.raw_background_logit = self.add_weight((), "zeros", name="background_logit")
        if self.scale is None:
            self.raw_scale = self._add_scalar("scale")
        self.color_network = None
        if parts_shape.get("features", (0,))[-1]:
            self.color_network = mlp([32], channels, name="color_network")
            self.color_network.build(parts_shape["features"])
        if self.predicted:
            self.offset_head = CapsuleDense(
                self.num_parts, math.prod(shape[1:]) * channels, gain=0.1, name="offset_head"
            )
            self.offset_head.build((self.num_parts, None, parts_shape["features"][-1]))
        if self.backdrop:
            self.backdrop_color = dense(channels, "sigmoid", name="backdrop_color")
            self.backdrop_color.build(parts_shape["summary"])

    def templates(self, parts: Parts | None = None) -> tf.Tensor:
        """[M,h,w,C] in [0, 1], before colouring; [B,M,h,w,C] if predicted from `parts`."""
        raw = self.gain * self.raw_templates
        if self.predicted and parts is not None:
            offsets = self.offset_head(tf.transpose(parts["features"], [1, 0, 2]))
            offsets = tf.pad(
                tf.transpose(offsets, [1, 0, 2]), [[0, 0], [0, int(self.backdrop)], [0, 0]]
            )
            raw += tf.reshape(offsets, [-1, *raw.shape])
        return tf.sigmoid(raw) if self.squashing == "sigmoid" else tf.clip_by_value(raw, 0.0, 1.0)

    def colors(self, parts: Parts) -> tf.Tensor:
        """[B,M,C] in [0, 1]."""
        if self.color_network is None:
            return tf.repeat(tf.ones_like(parts["presence"])[..., None], self.image_shape[2], -1)
        raw = self.color_network(parts["features"])
        if self.squashing == "sigmoid":
            return tf.sigmoid(raw)
        return tf.clip_by_value(raw + 0.99, 0.0, 1.0)

    def call(self, parts: Parts) -> dict[str, tf.Tensor]:
        poses, presence, colors = parts["poses"], parts["presence"], self.colors(parts)
        if self.backdrop:
            always = tf.ones_like(presence[:, :1])
            poses = tf.concat([poses, always[..., None] * _IDENTITY], 1)
            presence = tf.concat([presence, always], 1)
            colors = tf.concat([colors, self.backdrop_color(parts["summary"])[:, None]], 1)
        arguments = {
            "templates": self.templates(parts),
            "poses": as_matrices(poses),
            "presence": presence,
            "colors": colors,
            "background": tf.sigmoid(self.gain * self.raw_background),
            "scale": tf.constant(self.scale) if self.scale else _positive(self.raw_scale),
        }
        if self.mixing == "temperature":
            return arguments | {"temperature": _positive(self.raw_temperature + 0.5)}
        arguments["background_logit"] = tf.nn.softplus(self.raw_background_logit)
        alpha = self.gain * self.raw_alpha
        if self.mixing == "opacity":
            return arguments | {"opacity": tf.sigmoid(alpha)}
        return arguments | {"alpha_logits": alpha}

    def distribution(self, parts: Parts) -> TemplateMixture:
        """The distribution of images [B,H,W,C] that these parts draw."""
        arguments = {"alpha_logits": None} | self(parts)
        height, width, _ = self.image_shape
        return TemplateMixture(image_size=(height, width), backend=self.backend, **arguments)

    def _add_fast_weight(self, name: str, initial: np.ndarray) -> keras.Variable:
        stored = keras.initializers.Constant(initial / self.gain)
        return self.add_weight(initial.shape, stored, name=name)

    def _add_scalar(self, name: str, gain: float = 1.0) -> keras.Variable:
        limit = math.sqrt(3) / gain
        return self.add_weight((), keras.initializers.RandomUniform(-limit, limit), name=name)


def _positive(raw: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(raw) + 1e-4


def _orthogonal(shape: tuple[int, ...]) -> np.ndarray:
    """Mutually orthogonal templates, rescaled together to span [0, 1]."""
    count, entries = shape[0], math.prod(shape[1:])
    side = max(count, entries)
    with tf.init_scope():
        uniform = keras.initializers.RandomUniform(0, 1)((side, side)).numpy()
    rows = np.linalg.qr(uniform).Q[:count, :entries]
    return ((rows - rows.min()) / np.ptp(rows)).reshape(shape)


def _central_bump(size: int) -> np.ndarray:
    profile = np.exp(-2 * np.linspace(-1, 1, size) ** 2)
    return np.outer(profile, profile)
