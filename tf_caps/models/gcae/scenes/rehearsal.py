"""Trains the proposer on scenes that the capsules draw, in which every object is known."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tf_caps.data import index_batches
from tf_caps.models.gcae.scenes.proposer import STRIDE, Proposer
from tf_caps.models.helpers import train_helper

if TYPE_CHECKING:
    from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder

_BATCH, _MOST_DRAWINGS, _MOST_OBJECTS = 16, 6000, 7
_SIDE = 1.6  # of a scene, in views
# The deviations of two log-scales, the angle and the shear, in units of a pose's prior. A model of
# single objects has seen them upright and of one size, as those of a scene are not.
_POSES_IN_SCENES, _POSES_IF_FRAMED = (0.4, 0.4, 0.3, 0.3), (0.8, 0.8, 0.6, 1.6)


def rehearse(
    model: "GenerativeCapsuleAutoencoder",
    steps: int,
    seed: Sequence[int],
    unwanted: Sequence[int] = (),
) -> None:
    """Goes on from the proposer's present weights. It unlearns the `unwanted` kinds."""
    config, random = model.config, np.random.default_rng(seed)
    stage = _Stage(model, min(_MOST_DRAWINGS, 16 * steps), unwanted, random)
    # A copy belongs to no strategy and may be trained.
    student = Proposer(config.num_clusters, config.shape[2])
    student.set_weights(model.proposer.get_weights())

    def loss(step: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        ink, targets = tf.numpy_function(stage.batch, [step], [tf.float32] * 2, stateful=False)
        logits = student(tf.ensure_shape(ink, [_BATCH, *stage.size, config.shape[2]]))
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)) / _BATCH

    train_helper("Rehearsing scenes", student, loss, index_batches(1, 1, 0), steps, 5e-3)
    model.proposer.set_weights(student.get_weights())


class _Stage:
    """Lays drawings side by side, so that many touch and some overlap."""

    def __init__(
        self,
        model: "GenerativeCapsuleAutoencoder",
        count: int,
        unwanted: Sequence[int],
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
        latents = np.float32(random.normal(0, spread, (count, len(spread))))
        drawings = model.in_batches("drawings", self.kinds, latents)
        # A mean of many ways to draw is softer than any real object.
        gain = np.float32(random.uniform(1, 1.8, (count, 1, 1, 1)))
        self.drawings = np.clip(gain * (drawings - 0.4) + 0.4, 0, 1) * (drawings > 0.03)
        inked = self.drawings.max(3) > 0.4
        self.reach = np.stack([inked.any(2).sum(1), inked.any(1).sum(1)], 1) / 2

    def batch(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ink [B,h,w,C] and targets [B,h/2,w/2,K]."""
        random, margin = np.random.default_rng([self.seed, int(step)]), self.view
        ink = np.zeros((_BATCH, *(self.size + 2 * margin), self.config.shape[2]), "float32")
        targets = np.zeros((_BATCH, *(self.size // STRIDE), self.config.num_clusters), "float32")
        y, x = (STRIDE * np.arange(side) + 0.5 for side in targets.shape[1:3])
        for scene, target in zip(ink, targets, strict=True):
            for row, centre in self._layout(random):
                top, left = corner = np.rint(centre - (self.view - 1) / 2).astype(int) + margin
                place = scene[top : top + margin[0], left : left + margin[1]]
                np.maximum(place, self.drawings[row], out=place)
                down, across = corner - margin + (self.view - 1) / 2
                bump = np.exp(-((y[:, None] - down) ** 2 + (x - across) ** 2) / 5)
                target[..., self.kinds[row]] = np.maximum(target[..., self.kinds[row]], bump)
        ink = ink[:, margin[0] : -margin[0], margin[1] : -margin[1]]
        grain = 1 + 0.1 * random.standard_normal((*ink.shape[:3], 1), "float32")
        return np.clip(ink * grain, 0, 1), targets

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
