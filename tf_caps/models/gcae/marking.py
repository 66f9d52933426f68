"""Found objects on the pixels of their picture: as masks, as COCO JSON and as overlays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from tf_caps.models.gcae.found import OUTLINE, FoundObject
from tf_caps.report.drawing import palette

# An overlay is enlarged until an object's view has this many pixels, or the overlay this many.
_LEGIBLE, _LARGEST = 64, 4000


def painted(found: FoundObject, size: Sequence[int]) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns that a view covers in a picture of `size`, and its drawing there."""
    half, view = ((np.array(each[1::-1]) - 1) / 2 for each in (size, found.drawing.shape))
    linear = half[:, None] * found.frame[:, :2] / view
    centre, reach = half * (found.frame[:, 2] + 1), np.abs(linear) @ view
    start = np.clip(np.floor(centre - reach), 0, 2 * half).astype(int)
    stop = np.clip(np.ceil(centre + reach) + 1, start + 1, 2 * half + 1).astype(int)
    inverse = np.linalg.pinv(linear)
    offset = inverse @ (start - centre) + view
    drawing = found.drawing.max(2) / (found.drawing.max() + 1e-9)
    ink = ndimage.affine_transform(drawing.T, inverse, offset, tuple(stop - start), order=1).T
    return (slice(start[1], stop[1]), slice(start[0], stop[0])), ink


def coco(
    pictures: Iterable[tuple[str, np.ndarray, list[FoundObject]]], names: Sequence[str]
) -> dict[str, Any]:
    """A data set whose category ids are the clusters, with masks as run lengths."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (file, pixels, objects) in enumerate(pictures, 1):
        height, width = pixels.shape[:2]
        images.append({"id": number, "file_name": file, "width": width, "height": height})
        for each in objects:
            runs = _run_lengths(each, height, width)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": each.kind,
                    "bbox": [round(value, 2) for value in each.box],
                    "segmentation": {"size": [height, width], "counts": runs},
                    "area": sum(runs[1::2]),
                    "iscrowd": 0,
                    "score": round(each.confidence, 4),
                    "novelty": round(each.novelty, 4),
                    "angle": round(each.angle, 2),
                }
            )
    categories = [
        {"id": kind, "name": name or f"cluster {kind}"} for kind, name in enumerate(names)
    ]
    info = {"description": "Objects that a tf_caps model found"}
    return {"info": info, "images": images, "annotations": annotations, "categories": categories}


def overlay(pixels: np.ndarray, objects: Sequence[FoundObject], kinds: int) -> Image.Image:
    """The picture with each drawing and box in its kind's colour, under its name or number."""
    views = [each.frame[1, 1] * len(pixels) for each in objects] or [_LEGIBLE]
    zoom = max(min(int(np.ceil(_LEGIBLE / np.median(views))), _LARGEST // max(pixels.shape)), 1)
    size = (zoom * pixels.shape[1], zoom * pixels.shape[0])
    picture = Image.fromarray(np.atleast_3d(pixels) * np.ones(3, "uint8")).resize(size)
    colors = [tuple(color) for color in (230 * palette(kinds)).astype(int).tolist()]
    for each in objects:
        (rows, columns), ink = painted(each, size[::-1])
        mask = Image.fromarray(np.uint8(150 * np.clip(3 * (ink - OUTLINE) + 0.5, 0, 1)))
        picture.paste(colors[each.kind], (columns.start, rows.start), mask)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for each in objects:
        x, y, width, height = (zoom * value for value in each.box)
        pen.rectangle([x, y, x + width, y + height], outline=colors[each.kind])
        label = each.name or str(each.kind)
        pen.text(
            (x, max(y - 14, 0)), label, colors[each.kind], font, stroke_width=1, stroke_fill="white"
        )
    return picture


def _run_lengths(found: FoundObject, height: int, width: int) -> list[int]:
    """Of ground and figure by turns, down each column."""
    (rows, columns), ink = painted(found, (height, width))
    x, y = np.nonzero(ink.T >= OUTLINE)
    places = (x + columns.start) * height + y + rows.start
    starts, stops = np.setdiff1d(places, places + 1), np.setdiff1d(places + 1, places)
    return np.diff([0, *np.column_stack([starts, stops]).ravel(), height * width]).tolist()
