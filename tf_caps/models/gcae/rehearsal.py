"""Trains the proposer on scenes that are laid out from the capsules' drawings.

A model of single objects adds real views that it has sorted, which are sharper. Views that were cut
from scenes hold scraps of their neighbours, and do not help.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import ndimage

from tf_caps.data import index_batches
from tf_caps.models.auxiliary import train_helper
from tf_caps.models.gcae.capsules import POSE_UNIT
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.scenes.proposer import Student
from tf_caps.scenes.stage import BATCH, Stage

_MOST_DRAWINGS, _DRAWN_SHARE = 6000, 0.25
# The deviations of two log-scales, the angle and the shear, in units of a pose's prior. A model of
# single objects has seen them upright and of one size, as those of a scene are not.
_POSES_IN_SCENES, _POSES_IF_FRAMED = (0.4, 0.4, 0.3, 0.3), (0.6, 0.6, 0.4, 1.6)
_SHRINKING = -0.6  # an object that touches none fills its view, and others are smaller


def rehearse(
    model: CapsuleNetworks,
    steps: int,
    seed: Sequence[int],
    unwanted: Sequence[int] = (),
    real: tuple[np.ndarray, np.ndarray] | None = None,
) -> None:
    """Goes on from the proposer's present weights. It unlearns the `unwanted` kinds.

    `real` is views [n,H,W,C] and their kinds [n].
    """
    config, random = model.config, np.random.default_rng(seed)
    count = int(min(_MOST_DRAWINGS / (_DRAWN_SHARE if real else 1), BATCH * steps))
    layout_seed, cast = int(random.integers(2**31)), _cast(model, count, unwanted, real, random)
    stage = Stage(*cast, config.num_clusters, not config.scenes, layout_seed)
    student = Student(model.proposer, stage.batch(np.array(steps))[0])

    def loss(step: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        ink, targets = tf.numpy_function(stage.batch, [step], [tf.float32] * 2, stateful=False)
        logits = student(tf.ensure_shape(ink, [BATCH, *stage.size, config.shape[2]]))
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)) / BATCH

    train_helper("Rehearsing scenes", student, loss, index_batches(1, 1, 0), steps, 1e-2)
    model.proposer.set_weights(student.folded_weights())


def _cast(
    model: CapsuleNetworks,
    count: int,
    unwanted: Sequence[int],
    real: tuple[np.ndarray, np.ndarray] | None,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Views [count,H,W,C] and their kinds."""
    config = model.config
    shares = np.exp(model.capsules.log_shares.numpy().astype(float) / 2)  # rare kinds need practice
    shares[list(unwanted)] *= 1e-6
    kinds = random.choice(len(shares), count, p=shares / shares.sum()).astype("int32")
    poses = _POSES_IN_SCENES if config.scenes else _POSES_IF_FRAMED
    spread = [*[1.0] * config.code_size, *poses, 0.25, 0.25, *[0.5] * config.shape[2]]
    latents = random.normal(0, spread, (count, len(spread))).astype("float32")
    if not config.scenes:
        latents[:, config.code_size :][:, :2] += _SHRINKING
    drawn = model.in_batches(model.drawings, kinds, latents)
    # A mean of many ways to draw is softer than any real object.
    gain = np.float32(random.uniform(1, 1.8, (count, 1, 1, 1)))
    cast = np.clip(gain * (drawn - 0.4) + 0.4, 0, 1) * (drawn > 0.03)
    views, real_kinds = real or np.empty((2, 0))
    for kind in np.unique(real_kinds):
        rows = np.flatnonzero((kinds == kind) & (random.random(count) > _DRAWN_SHARE))
        sources = random.choice(np.flatnonzero(real_kinds == kind), len(rows))
        for row, source in zip(rows, sources, strict=True):
            cast[row] = _posed(views[source], latents[row, config.code_size :])
    return cast, kinds


def _posed(view: np.ndarray, latents: np.ndarray) -> np.ndarray:
    """`view` [H,W,C] under two log-scales, an angle and a shear, which start `latents`."""
    across, down, angle, shear = POSE_UNIT * latents[:4]
    matrix = np.eye(3)
    matrix[:2, :2] = np.linalg.inv([[np.exp(down), angle], [shear - angle, np.exp(across)]])
    centre = (np.array(view.shape) - 1) / 2
    moved = ndimage.affine_transform(view, matrix, centre - matrix @ centre, order=1)
    return np.clip(1.3 * moved - 0.1, 0, 1)  # interpolation softens it
