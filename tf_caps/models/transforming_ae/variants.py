"""What differs between the variants: the kind of transformation, and how it acts on a pose.

Poses are [K,B,n], with the capsules first.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from tf_caps.models.transforming_ae import geometry
from tf_caps.models.transforming_ae.config import TransformingConfig


class Variant(ABC):
    #: What a transformation is called in an export, and its shape for one image.
    input_name: ClassVar[str]
    input_shape: ClassVar[tuple[int, ...]]
    #: The names of a pose's entries, and the pose about which a new capsule starts.
    pose_names: ClassVar[tuple[str, ...]] = ("x", "y")
    rest_pose: ClassVar[tuple[float, ...]] = (0, 0)
    #: Which of a pose's entries are lengths, in pixels.
    lengths: ClassVar[tuple[bool, ...]] = (True, True)
    #: Whether capsules turn about a centre that they learn.
    has_centers: ClassVar[bool] = False
    #: Whether pixels that leave the image enter on the other side.
    wraps: ClassVar[bool] = False

    def __init__(self, config: TransformingConfig) -> None:
        self.config = config

    @property
    @abstractmethod
    def limits(self) -> dict[str, float]:
        """Those of "dx", "dy" and "angle" that can be applied, and how far training takes them."""

    @abstractmethod
    def draw(self, count: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """`count` random transformations, as in training."""

    @abstractmethod
    def from_motion(self, shifts: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
        """The transformations for shifts [B,2] and angles [B], which are 0 unless in `limits`."""

    @abstractmethod
    def apply(self, images: tf.Tensor, transforms: tf.Tensor) -> tf.Tensor:
        """The targets for images [B,H,W,C]."""

    @abstractmethod
    def move(self, poses: tf.Tensor, centers: tf.Tensor | None, transforms: tf.Tensor) -> tf.Tensor:
        """The poses after the transformations."""

    def points(self, poses: np.ndarray) -> np.ndarray:
        """The place [...,2] that each of `poses` [...,n] stands for."""
        return poses

    def repeated(self, count: Any, dx: float = 0, dy: float = 0, angle: float = 0) -> tf.Tensor:
        """One motion, as the transformations of `count` images."""
        shifts = tf.tile(tf.constant([[dx, dy]], tf.float32), [count, 1])
        return self.from_motion(shifts, tf.fill([count], float(angle)))


class Translation(Variant):
    input_name, input_shape = "shift", (2,)
    wraps = True

    @property
    def limits(self) -> dict[str, float]:
        return {"dx": self.config.max_shift, "dy": self.config.max_shift}

    def draw(self, count: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return whole_shifts(count, self.config.max_shift, seed)

    def from_motion(self, shifts: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
        return shifts

    def apply(self, images: tf.Tensor, transforms: tf.Tensor) -> tf.Tensor:
        return geometry.roll(images, transforms)

    def move(self, poses: tf.Tensor, centers: tf.Tensor | None, transforms: tf.Tensor) -> tf.Tensor:
        return poses + transforms


class Rotation(Variant):
    """The image turns about its middle, and each pose about the centre that comes with it."""

    input_name, input_shape = "angle", ()
    has_centers = True

    @property
    def limits(self) -> dict[str, float]:
        return {"angle": self.config.max_angle}

    def draw(self, count: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return self.config.max_angle * tf.random.stateless_uniform([count], seed, -1, 1)

    def from_motion(self, shifts: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
        return angles

    def apply(self, images: tf.Tensor, transforms: tf.Tensor) -> tf.Tensor:
        return geometry.warp(images, turns(transforms))

    def move(self, poses: tf.Tensor, centers: tf.Tensor | None, transforms: tf.Tensor) -> tf.Tensor:
        matrices, offsets = turns(transforms), poses - centers
        return centers + matrices[..., 0] * offsets[..., :1] + matrices[..., 1] * offsets[..., 1:]


class Affine(Variant):
    """A pose is a 3x3 matrix A, which the transformation T takes to T A."""

    input_name, input_shape = "matrix", (2, 3)
    pose_names = tuple(f"a{row}{column}" for row in range(3) for column in range(3))
    rest_pose = (1, 0, 0, 0, 1, 0, 0, 0, 1)
    lengths = (True,) * 6 + (False,) * 3

    @property
    def limits(self) -> dict[str, float]:
        # A small turn puts its sine off the diagonal, where training rarely passes two deviations.
        angle = round(np.degrees(np.arcsin(2 * self.config.distortion)))
        return {"dx": self.config.max_shift, "dy": self.config.max_shift, "angle": angle}

    def draw(self, count: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        seeds = tf.random.split(seed, 2)
        # Cutting the tails keeps every matrix invertible.
        noise = tf.clip_by_value(tf.random.stateless_normal([count, 2, 2], seeds[0]), -3, 3)
        shifts = self.config.max_shift * tf.random.stateless_uniform([count, 2, 1], seeds[1], -1, 1)
        return tf.concat([tf.eye(2) + self.config.distortion * noise, shifts], 2)

    def from_motion(self, shifts: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
        return geometry.similarities(shifts, angles)

    def apply(self, images: tf.Tensor, transforms: tf.Tensor) -> tf.Tensor:
        return geometry.warp(images, transforms)

    def move(self, poses: tf.Tensor, centers: tf.Tensor | None, transforms: tf.Tensor) -> tf.Tensor:
        rows = tf.split(poses, 3, axis=-1)
        moved = [tf.add_n([transforms[:, i, j, None] * rows[j] for j in range(3)]) for i in (0, 1)]
        return tf.concat([*moved, rows[2]], -1)

    def points(self, poses: np.ndarray) -> np.ndarray:
        # The last column in homogeneous coordinates, which T moves as it moves a pixel.
        return poses[..., [2, 5]] / poses[..., 8:]


def variant_of(config: TransformingConfig) -> Variant:
    if config.variant == "translation":
        return Translation(config)
    return Affine(config) if config.variant == "affine" else Rotation(config)


def whole_shifts(count: tf.Tensor, limit: int, seed: tf.Tensor) -> tf.Tensor:
    """[count,2] whole numbers from -limit to limit, as floats."""
    shifts = tf.random.stateless_uniform([count, 2], seed, -limit, limit + 1, tf.int32)
    return tf.cast(shifts, tf.float32)


def turns(angles: tf.Tensor) -> tf.Tensor:
    """The matrices [B,2,3] of `angles` [B]."""
    return geometry.similarities(tf.zeros_like(tf.stack([angles, angles], 1)), angles)
