"""An object that was found, in the terms of the user's picture."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_caps.figure.frame import placed_in
from tf_caps.layers.capsules.poses import as_matrices
from tf_caps.models.base import Tensors
from tf_caps.models.gcae.capsules import POSE_UNIT, Chosen, affine

#: A drawing's outline lies at this share of its brightest value.
OUTLINE = 0.35


@dataclass(frozen=True)
class FoundObject:
    """Poses map a square from -1 to 1 into the picture, which spans -1 to 1 too; x comes first.

    Attributes:
        kind: the number of its cluster.
        name: that cluster's name, or "" if it has none.
        confidence: from 0 to 1, its share of the evidence among the best three kinds.
        novelty: above 1 if it is drawn worse than 99 in 100 training objects are.
        box: x, y, width and height in pixels, from the picture's top left corner.
        angle: how far it leans, in degrees counterclockwise.
        pose: [2,3], of the object.
        code: [Z], its style.
        parts: [M,2,3], the pose of each part.
        part_presence: [M], from 0 to 1.
        frame: [2,3], the pose of the view.
        view: [H,W,C], what the capsules were shown.
        drawing: [H,W,C], the object as its capsule draws it in that view.
    """

    kind: int
    name: str
    confidence: float
    novelty: float
    box: tuple[float, float, float, float]
    angle: float
    pose: np.ndarray
    code: np.ndarray
    parts: np.ndarray
    part_presence: np.ndarray
    frame: np.ndarray
    view: np.ndarray
    drawing: np.ndarray


def found_objects(outputs: Tensors, names: tuple[str, ...]) -> list[FoundObject]:
    """One for each row of a model's outputs."""
    objects = []
    for row in zip(*map(np.asarray, outputs.values()), strict=True):
        fields = dict(zip(outputs, row, strict=True))
        fields |= {name: float(fields[name]) for name in ("confidence", "novelty", "angle")}
        kind, box = int(fields.pop("cluster")), tuple(fields.pop("box").tolist())
        objects.append(FoundObject(kind, names[kind], box=box, **fields))
    return objects


def located(
    capsules: Chosen, latents: tf.Tensor, size: tuple[int, int], frame: tf.Tensor, sides: tf.Tensor
) -> Tensors:
    """Objects in views of `size`, whose `frame` [N,2,3] lies in pictures with `sides` [N,2]."""
    parts, code_size = capsules.place(latents), capsules.hidden.shape[1] - 1
    drawing = capsules.drawing(parts, size)
    own = as_matrices(affine(POSE_UNIT * latents[:, code_size : code_size + 6]).vector())
    pose, half = placed_in(frame, own[:, None])[:, 0], (sides[:, ::-1] - 1) / 2
    down = pose[:, :, 1] * half
    return {
        "code": latents[:, :code_size],
        "pose": pose,
        "angle": tf.atan2(down[:, 0], down[:, 1]) * (180 / np.pi),
        "box": _box(drawing, frame, half),
        "parts": placed_in(frame, parts.poses),
        "part_presence": parts.presence,
        "frame": frame,
        "drawing": drawing,
    }


def _box(drawing: tf.Tensor, frame: tf.Tensor, half: tf.Tensor) -> tf.Tensor:
    height, width = drawing.shape[1:3]
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    points = np.array([x.ravel(), y.ravel(), np.ones(x.size)], "float32")
    pixels = (frame @ points + 1) * half[..., None] + 0.5
    ink = tf.reshape(tf.reduce_max(drawing, 3), [-1, 1, x.size])
    inked = ink >= OUTLINE * tf.reduce_max(ink, 2, keepdims=True)
    margin = tf.linalg.diag_part(frame[:, :, :2]) * half / [max(width - 1, 1), max(height - 1, 1)]
    low = tf.reduce_min(tf.where(inked, pixels, np.inf), 2) - margin
    high = tf.reduce_max(tf.where(inked, pixels, -np.inf), 2) + margin
    low, high = (tf.clip_by_value(each, 0, 2 * half + 1) for each in (low, high))
    return tf.concat([low, high - low], 1)
