"""Object capsules that draw: from a kind and its latents to posed parts and their mixture.

An object's latents [L] are its code [Z], its pose [6] and its tint [C], all standard normal.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf

from tf_caps.distributions import TemplateMixture
from tf_caps.layers.capsules.poses import Pose, as_matrices, compose
from tf_caps.layers.composite import Composite
from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.scenes.objective import PIXEL_DEVIATION

#: A pose latent of 1 is this much log-scale, angle, shear or shift.
POSE_UNIT = 0.15

_TEMPLATE_SIDE, _HIDDEN = 9, 64
_GROUND_LOGIT = -2.0
# The weight of a white part that spans the view. It takes ink that belongs to no object, of which
# there is more around an object of a scene.
_SPECKS, _SPECKS_IN_A_CROWD = 0.004, 0.04
# Templates are stored this many times smaller, so that Adam moves them that much faster.
_TEMPLATE_GAIN = 10.0
# How far a code moves a part's log-scales, angle, shear, shift and presence.
_REACH = (0.6, 0.6, 1.5, 0.3, 0.4, 0.4, 3.0)


class Placed(NamedTuple):
    """The parts of N objects: `poses` [N,M,2,3] in the view, `presence` [N,M], `colors` [N,M,C]."""

    poses: tf.Tensor
    presence: tf.Tensor
    colors: tf.Tensor


class Chosen(NamedTuple):
    """The weights of one capsule for each of N objects, and the templates that all share."""

    hidden: tf.Tensor  # [N,Z+1,hidden]
    output: tf.Tensor  # [N,hidden,M*(7+C)]
    homes: tf.Tensor  # [N,M,7+C]
    log_share: tf.Tensor  # [N]
    templates: tf.Tensor  # [M,h,w,1]
    opacity: tf.Tensor  # [M,h,w]
    tint_reach: tf.Tensor  # []

    def frozen(self) -> Self:
        return type(self)(*map(tf.stop_gradient, self))

    def place(self, latents: tf.Tensor) -> Placed:
        """Where the parts lie, for `latents` [N,L]."""
        channels = self.homes.shape[2] - len(_REACH)
        code, pose, tint = tf.split(latents, [self.hidden.shape[1] - 1, 6, channels], 1)
        hidden = tf.tanh(tf.pad(code, [[0, 0], [0, 1]], constant_values=1)[:, None] @ self.hidden)
        bends = tf.reshape(hidden @ self.output, [-1, *self.homes.shape[1:]])
        raw = self.homes + bends * tf.constant([*_REACH, *[1.0] * channels])
        layout, presence, color = tf.split(raw, [6, 1, channels], 2)
        poses = compose(affine(POSE_UNIT * pose[:, None]), affine(layout))
        colors = tf.sigmoid(3 + color + self.tint_reach * tint[:, None])
        return Placed(as_matrices(poses.vector()), tf.sigmoid(2 + presence[..., 0]), colors)

    def mixture(self, parts: Placed, size: Sequence[int], specks: bool = True) -> TemplateMixture:
        """The images of `size` that `parts` draw. Those may be of several objects in a row."""
        objects = parts.poses.shape[-3] // self.templates.shape[0]
        templates = tf.concat([self.templates] * objects, 0) * tf.ones(parts.colors.shape[-1])
        opacity = tf.concat([self.opacity] * objects, 0)
        if specks:
            templates, opacity = (_and_one(each, 0, 1.0) for each in (templates, opacity))
            parts = Placed(
                _and_one(parts.poses, -3, 1.1 * np.eye(2, 3, dtype="float32")),
                _and_one(parts.presence, -1, _SPECKS if objects == 1 else _SPECKS_IN_A_CROWD),
                _and_one(parts.colors, -2, 0.9),
            )
        return TemplateMixture(
            *(templates, None, parts.poses, parts.presence, (size[0], size[1]), parts.colors),
            background_logit=_GROUND_LOGIT,
            scale=PIXEL_DEVIATION,
            opacity=opacity,
        )

    def drawing(self, parts: Placed, size: Sequence[int]) -> tf.Tensor:
        """[N,H,W,C]: the mean of the mixture, which is lit as if the ground took no share."""
        means, logits = self.mixture(parts, size, specks=False).components()
        weights = tf.exp(logits)  # none is above 1, and a softmax would transpose them twice
        mean = tf.reduce_sum(weights * means, 1) / tf.reduce_sum(weights, 1)
        return tf.minimum(mean * (1 + math.exp(_GROUND_LOGIT)), 1.0)


class DrawingCapsules(Composite):
    """Each kind has a home for every part, and a network that bends them by the code."""

    def __init__(self, config: GcaeConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        kinds, parts, code = config.num_clusters, config.num_parts, config.code_size
        each = len(_REACH) + config.shape[2]
        # In a scene all objects share one light, so colour tells kinds apart.
        self.tint_reach = 0.3 if config.scenes else 2.0
        normal = keras.initializers.RandomNormal
        self.hidden = self.add_weight(
            (kinds, code + 1, _HIDDEN), normal(stddev=0.75 / code**0.5), name="hidden"
        )
        self.output_kernel = self.add_weight(
            (kinds, _HIDDEN, parts * each), normal(stddev=0.03), name="output"
        )
        self.homes = self.add_weight((kinds, parts, each), _scattered, name="homes")
        self.log_shares = self.add_weight((kinds,), "zeros", trainable=False, name="log_shares")
        square = (parts, _TEMPLATE_SIDE, _TEMPLATE_SIDE)
        bright = keras.initializers.Constant(2 / _TEMPLATE_GAIN)
        self.templates = self.add_weight((*square, 1), bright, name="templates")
        self.opacity = self.add_weight(square, _soft_discs, name="opacity")

    @property
    def has_kinds(self) -> bool:
        """Whether a training has begun on them."""
        return bool(self.log_shares.numpy().any())

    def choose(self, kinds: tf.Tensor) -> Chosen:
        """For `kinds` [N]."""
        # Without the product, a gradient would be sparse, and Adam would treat it differently.
        own = (1.0 * each.value for each in (self.hidden, self.output_kernel, self.homes))
        shared = (_TEMPLATE_GAIN * each.value for each in (self.templates, self.opacity))
        every = (*own, tf.nn.log_softmax(self.log_shares.value))
        rows = (tf.gather(each, kinds) for each in every)
        return Chosen._make([*rows, *map(tf.sigmoid, shared), tf.constant(self.tint_reach)])


def affine(raw: tf.Tensor) -> Pose:
    """From [...,6]: two log-scales, an angle, a shear and a shift."""
    scale_x, scale_y, angle, shear, x, y = tf.unstack(raw, 6, -1)
    scale_x, scale_y, cos, sin = tf.exp(scale_x), tf.exp(scale_y), tf.cos(angle), tf.sin(angle)
    xy, yy = scale_y * (shear * cos - sin), scale_y * (shear * sin + cos)
    return Pose(scale_x * cos, xy, x, scale_x * sin, yy, y)


def _and_one(parts: tf.Tensor, axis: int, value: Any) -> tf.Tensor:
    first = tf.split(parts, [1, parts.shape[axis] - 1], axis)[0]
    return tf.concat([parts, tf.zeros_like(first) + value], axis)


def _scattered(shape: Sequence[int], dtype: Any = None) -> tf.Tensor:
    mean, spread = np.zeros((2, shape[-1]), "float32")
    mean[:2], spread[:6] = (-1.2, -1.5), (0, 0, 2, 0, 0.35, 0.35)
    return mean + spread * keras.initializers.RandomNormal(stddev=1.0)(shape)


def _soft_discs(shape: Sequence[int], dtype: Any = None) -> np.ndarray:
    squares = np.linspace(-1, 1, shape[-1], dtype="float32") ** 2
    return np.broadcast_to((1 - 5 * (squares[:, None] + squares)) / _TEMPLATE_GAIN, shape)
