"""From a user's picture to its objects, in reading order."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.figure.frame import as_pose
from tf_caps.figure.page import Page
from tf_caps.figure.sampling import Grid
from tf_caps.models.gcae.found import FoundObject, found_objects
from tf_caps.models.gcae.scenes import blobs, parsing

if TYPE_CHECKING:
    from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder

#: The most views that a picture's area may amount to.
MOST_VIEWS = 50_000
SMALLEST_SIZE = 10.0

_NO_GROUND = (
    "has no plain ground, so objects cannot be told from it. Crop it to figures on paper, a slide "
    "or another even surface."
)


class UnsuitedPicture(UsageError):
    """Its `reason` goes on from the picture's name."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"A picture {reason}")
        self.reason = reason


def find_objects(
    model: "GenerativeCapsuleAutoencoder",
    pixels: np.ndarray,
    steps: int,
    most: int | None,
    object_size: float | None,
) -> list[FoundObject]:
    """In uint8 `pixels` [h,w,1 or 3]. Without an `object_size`, the picture's blobs give one."""
    page = Page.survey(pixels, model.config.ink)
    if not page.is_plain:
        raise UnsuitedPicture(_NO_GROUND)
    if page.is_blank:
        return []
    if not object_size:
        side, object_size = model.config.shape[0], blobs.object_size([page])
        if not object_size:
            return []
        if abs(object_size / side - 1) < 0.2:  # within the estimate's error; resizing would blur
            object_size = side
    object_size = max(object_size, SMALLEST_SIZE)
    require_room(pixels, object_size)
    if blobs.is_flooded(page, object_size):
        raise UnsuitedPicture(_NO_GROUND)
    cell, objects, gains = object_size / model.config.shape[0], [], []
    # A run on scenes keeps half of its steps for reading each object again.
    parting = steps // 2 + 1 if model.config.scenes else steps
    for found, views in parsing.parse(model, page, cell, parting, most):
        objects += _described(model, found, views, cell, pixels.shape[:2], steps)
        gains += found.gains.tolist()
    kept = [objects[row] for row in np.argsort(gains)[::-1][:most] if objects[row].kind >= 0]
    return _in_reading_order(kept, object_size)


def _described(
    model: "GenerativeCapsuleAutoencoder",
    found: parsing.Objects,
    views: np.ndarray,
    cell: float,
    picture_size: tuple[int, ...],
    steps: int,
) -> list[FoundObject]:
    size, sides = model.config.shape[:2], np.full((len(views), 2), picture_size, "float32")

    def frames(corners: np.ndarray) -> tf.Tensor:
        centres = np.float32(cell * (corners + np.array(size) / 2) - 0.5)
        return as_pose(Grid(centres, np.full_like(centres, cell), size), sides)

    if model.config.scenes:
        frame = frames(found.corners + [blobs.off_centre(view, size) for view in views])
        views = np.array([blobs.centred(view, size) for view in views])
        outputs = model.in_batches("interpret", views, frame, sides, settings=(steps // 2,))
    else:
        settled = found.kinds, found.latents, np.float32(found.confidence)
        outputs = model.in_batches("describe", views, *settled, frames(found.corners), sides)
    return found_objects(outputs, model.names())


def require_room(pixels: np.ndarray, object_size: float) -> None:
    if (area := pixels.shape[0] * pixels.shape[1] / object_size**2) > MOST_VIEWS:
        raise UnsuitedPicture(
            f"has room for {area:,.0f} objects of {object_size:.0f} pixels, over the limit of "
            f"{MOST_VIEWS:,}. Cut it into pieces, or raise object_size."
        )


def _in_reading_order(objects: list[FoundObject], object_size: float) -> list[FoundObject]:
    """Lines from top to bottom, each from left to right. A line may slope or bend a little."""
    lines: list[list[FoundObject]] = []
    levels: list[float] = []
    for each in sorted(objects, key=lambda each: each.box[0] + each.box[2] / 2):
        middle = each.box[1] + each.box[3] / 2
        gaps = np.abs(np.subtract(levels, middle))
        if len(gaps) and gaps.min() < 0.6 * object_size:
            line = int(gaps.argmin())
            lines[line].append(each)
            levels[line] += (middle - levels[line]) / min(len(lines[line]), 8)
        else:
            lines.append([each])
            levels.append(middle)
    return [each for line in np.argsort(levels) for each in lines[line]]
