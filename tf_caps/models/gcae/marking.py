"""Found objects on the pixels of their picture: as masks, as COCO JSON and as overlays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask
from scipy import ndimage
from skimage import measure

from tf_caps.models.gcae.found import OUTLINE, FoundObject
from tf_caps.report.drawing import label_font, palette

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
    """A data set with a category for each cluster. Category ids count from 1, as COCO's do."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (file, pixels, objects) in enumerate(pictures, 1):
        height, width = pixels.shape[:2]
        images.append({"id": number, "file_name": file, "width": width, "height": height})
        for each in objects:
            polygons = _outline(each, (height, width))
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": each.kind + 1,
                    "bbox": [round(value, 2) for value in each.box],
                    "segmentation": polygons,
                    "area": int(mask.area(mask.merge(mask.frPyObjects(polygons, height, width)))),
                    "iscrowd": 0,
                    "score": round(each.confidence, 4),
                    "novelty": round(each.novelty, 4),
                    "angle": round(each.angle, 2),
                }
            )
    categories = [
        {"id": kind + 1, "name": _category(kind, names), "supercategory": name, "cluster": kind}
        for kind, name in enumerate(names)
    ]
    info = {"description": "Objects that a tf_caps model found"}
    return {
        "info": info,
        "licenses": [],
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }


def overlay(pixels: np.ndarray, objects: Sequence[FoundObject], kinds: int) -> Image.Image:
    """The picture with each drawing and box in its kind's colour, under its name or number."""
    views = [each.frame[1, 1] * len(pixels) for each in objects] or [_LEGIBLE]
    zoom = max(min(int(np.ceil(_LEGIBLE / np.median(views))), _LARGEST // max(pixels.shape)), 1)
    size = (zoom * pixels.shape[1], zoom * pixels.shape[0])
    picture = Image.fromarray(np.atleast_3d(pixels) * np.ones(3, "uint8")).resize(size)
    colors = [tuple(color) for color in (230 * palette(kinds)).astype(int).tolist()]
    for each in objects:
        (rows, columns), ink = painted(each, size[::-1])
        shade = Image.fromarray(np.uint8(150 * np.clip(3 * (ink - OUTLINE) + 0.5, 0, 1)))
        picture.paste(colors[each.kind], (columns.start, rows.start), shade)
    pen, font = (
        ImageDraw.Draw(picture),
        label_font(14),
    )
    for each in objects:
        x, y, width, height = (zoom * value for value in each.box)
        pen.rectangle([x, y, x + width, y + height], outline=colors[each.kind])
        label = each.name or str(each.kind)
        pen.text(
            (x, max(y - 17, 0)), label, colors[each.kind], font, stroke_width=1, stroke_fill="white"
        )
    return picture


def _category(kind: int, names: Sequence[str]) -> str:
    """Tools refuse two categories of one name."""
    name = names[kind]
    return name if name and names.count(name) == 1 else f"{name} cluster {kind}".strip()


def _outline(found: FoundObject, size: Sequence[int]) -> list[list[float]]:
    """COCO's polygons: x and y by turns, from the picture's corner. They can hold no holes."""
    (rows, columns), ink = painted(found, size)
    filled = np.where(
        ndimage.binary_fill_holes(ink >= OUTLINE), np.maximum(ink, OUTLINE + 1e-3), ink
    )
    origin, polygons = np.array([rows.start, columns.start]) - 0.5, []
    for contour in measure.find_contours(np.pad(filled, 1), OUTLINE):
        if len(corners := measure.approximate_polygon(contour, 0.2)[:-1]) > 2:
            polygons.append(np.clip(corners + origin, 0, size)[:, ::-1].round(2).ravel().tolist())
    x, y, width, height = (round(value, 2) for value in found.box)
    return polygons or [[x, y, x + width, y, x + width, y + height, x, y + height]]
