"""Trains the proposer on scenes that the model lays out, in which every object is known.

They hold the capsules' drawings. A model of single objects adds real views that it has sorted,
which are sharper. Views that were cut from scenes hold scraps of their neighbours, and do not help.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf
from scipy import ndimage

from tf_caps.data import index_batches
from tf_caps.models.gcae.capsules import POSE_UNIT
from tf_caps.models.gcae.scenes.proposer import STRIDE, Student
from tf_caps.models.helpers import train_helper

if TYPE_CHECKING:
    from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder

_BATCH, _MOST_DRAWINGS, _MOST_OBJECTS = 16, 6000, 7
_DRAWN_SHARE = 0.25
_SIDE = 1.6  # of a scene, in views
# The deviations of two log-scales, the angle and the shear, in units of a pose's prior. A model of
# single objects has seen them upright and of one size, as those of a scene are not.
_POSES_IN_SCENES, _POSES_IF_FRAMED = (0.4, 0.4, 0.3, 0.3), (0.6, 0.6, 0.4, 1.6)
_SHRINKING = -0.6  # an object that touches none fills its view, and others are smaller


def rehearse(
    model: "GenerativeCapsuleAutoencoder",
    steps: int,
    seed: Sequence[int],
    unwanted: Sequence[int] = (),
    real: tuple[np.ndarray, np.ndarray] | None = None,
) -> None:
    """Goes on from the proposer's present weights. It unlearns the `unwanted` kinds.

    `real` is views [n,H,W,C] and their kinds [n].
    """
    config, random = model.config, np.random.default_rng(seed)
    count = min(_MOST_DRAWINGS / (_DRAWN_SHARE if real else 1), 16 * steps)
    stage = _Stage(model, int(count), unwanted, real, random)
    student = Student(model.proposer, stage.batch(np.array(steps))[0])

    def loss(step: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        ink, targets = tf.numpy_function(stage.batch, [step], [tf.float32] * 2, stateful=False)
        logits = student(tf.ensure_shape(ink, [_BATCH, *stage.size, config.shape[2]]))
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)) / _BATCH

    train_helper("Rehearsing scenes", student, loss, index_batches(1, 1, 0), steps, 1e-2)
    model.proposer.set_weights(student.folded_weights())


class _Stage:
    """Lays drawings side by side, so that many touch and some overlap."""

    def __init__(
        self,
        model: "GenerativeCapsuleAutoencoder",
        count: int,
        unwanted: Sequence[int],
        real: tuple[np.ndarray, np.ndarray] | None,
        random: np.random.Generator,
    ) -> None:
        config = self.config = model.config
        self.seed, self.view = int(random.integers(2**31)), np.array(config.shape[:2])
        self.size = (np.ceil(_SIDE * self.view / 4) * 4).astype(int)
        shares = np.exp(
            model.capsules.log_shares.numpy().astype(float) / 2
        )  # rare kinds need practice
        shares[list(unwanted)] *= 1e-6
        self.kinds = random.choice(len(shares), count, p=shares / shares.sum()).astype("int32")
        poses = _POSES_IN_SCENES if config.scenes else _POSES_IF_FRAMED
        spread = [*[1.0] * config.code_size, *poses, 0.25, 0.25, *[0.5] * config.shape[2]]
        latents = random.normal(0, spread, (count, len(spread))).astype("float32")
        if not config.scenes:
            latents[:, config.code_size :][:, :2] += _SHRINKING
        drawings = model.in_batches("drawings", self.kinds, latents)
        # A mean of many ways to draw is softer than any real object.
        gain = np.float32(random.uniform(1, 1.8, (count, 1, 1, 1)))
        self.drawings = np.clip(gain * (drawings - 0.4) + 0.4, 0, 1) * (drawings > 0.03)
        views, kinds = real or np.empty((2, 0))
        for kind in np.unique(kinds):
            rows = np.flatnonzero((self.kinds == kind) & (random.random(count) > _DRAWN_SHARE))
            sources = random.choice(np.flatnonzero(kinds == kind), len(rows))
            for row, source in zip(rows, sources, strict=True):
                self.drawings[row] = _posed(views[source], latents[row, config.code_size :])
        inked = self.drawings.max(3) > 0.4
        self.reach = np.stack([inked.any(2).sum(1), inked.any(1).sum(1)], 1) / 2

    def batch(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ink [B,h,w,C] and targets [B,h/2,w/2,K]."""
        random, margin = np.random.default_rng([self.seed, int(step)]), self.view
        ink = np.zeros((_BATCH, *(self.size + 2 * margin), self.config.shape[2]), "float32")
        targets = np.zeros((_BATCH, *(self.size // STRIDE), self.config.num_clusters), "float32")
        y, x = (STRIDE * np.arange(side) + 0.5 for side in targets.shape[1:3])
        combine = np.maximum if self.config.scenes else np.add  # side by side, or ink on ink
        for scene, target in zip(ink, targets, strict=True):
            for row, centre in self._layout(random):
                top, left = corner = np.rint(centre - (self.view - 1) / 2).astype(int) + margin
                place = scene[top : top + margin[0], left : left + margin[1]]
                combine(place, self.drawings[row], out=place)
                down, across = corner - margin + (self.view - 1) / 2
                bump = np.exp(-((y[:, None] - down) ** 2 + (x - across) ** 2) / 5)
                target[..., self.kinds[row]] = np.maximum(target[..., self.kinds[row]], bump)
        ink = ink[:, margin[0] : -margin[0], margin[1] : -margin[1]]
        grain = 1 + 0.1 * random.standard_normal((*ink.shape[:3], 1), "float32")
        return np.clip(np.minimum(ink, 1) * grain, 0, 1), targets

    def _layout(self, random: np.random.Generator) -> list[tuple[int, np.ndarray]]:
        """Rows of the drawings and their centres. Each is laid next to an earlier one."""
        rows = random.integers(len(self.kinds), size=random.integers(1, _MOST_OBJECTS + 1))
        closest, in_line = (0.8, 0.6) if self.config.scenes else (0.7, 0.4)
        if not self.config.scenes and random.random() < 0.7:
            rows, closest, in_line = np.resize(rows[::-1], 2), 0.0, 0.0
            rows[1] = random.integers(len(self.kinds))
        laid = [(rows[0], self.size * random.uniform(0.3, 0.7, 2))]
        is_line = random.random() < in_line
        for row in rows[1:]:
            for _ in range(4):
                other, beside = laid[random.integers(len(laid))]
                angle = np.pi * (random.integers(2) if is_line else random.uniform(0, 2))
                gap = random.uniform(closest, 1.25 if closest else 0.7)
                centre = beside + gap * (self.reach[row] + self.reach[other]) * [
                    np.sin(angle),
                    np.cos(angle),
                ]
                centre[0] += is_line * random.normal(0, 0.07 * self.view[0])
                apart = (
                    np.hypot(*((centre - at) / (self.reach[row] + self.reach[each] + 1e-3)))
                    for each, at in laid
                )
                near = np.abs(centre - self.size / 2) < (self.size + self.view) / 2 - 1
                if near.all() and min(apart) >= 0.99 * closest:
                    laid.append((row, centre))
                    break
        return laid


def _posed(view: np.ndarray, latents: np.ndarray) -> np.ndarray:
    """`view` [H,W,C] under two log-scales, an angle and a shear, which start `latents`."""
    across, down, angle, shear = POSE_UNIT * latents[:4]
    matrix = np.eye(3)
    matrix[:2, :2] = np.linalg.inv([[np.exp(down), angle], [shear - angle, np.exp(across)]])
    centre = (np.array(view.shape) - 1) / 2
    moved = ndimage.affine_transform(view, matrix, centre - matrix @ centre, order=1)
    return np.clip(1.3 * moved - 0.1, 0, 1)  # interpolation softens it
