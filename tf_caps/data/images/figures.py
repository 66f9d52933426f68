"""Data sets whose pictures each show one figure, which is cut out as they are read."""

import logging
import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from tf_caps.data.images import loading, pictures
from tf_caps.data.images.parts import Part, decode_all
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.data.split import ImageData
from tf_caps.figure import Framing
from tf_caps.figure.slant import slant_tells_apart

logger = logging.getLogger(__name__)

Ground = Literal["auto", "plain", "scene"]
Deslant = bool | Literal["auto"]

# A data set has a plain ground if this share of its pictures has.
PLAIN_SHARE = 0.75
_GLANCED_SIDE = 500
_SLANTS_FROM = 800  # pictures
_BLACK = 12  # grey levels
_PIXELS_AT_ONCE = 50_000
_MOST_PIXELS = 64_000_000  # framing holds a picture as floats


@dataclass(frozen=True)
class Cut:
    """The `Conversion` that isolates each figure. It keeps floats, as a call of the model does."""

    framing: Framing
    traced: bool = True
    dtype = np.float32
    enough = None  # a figure may be a small part of its picture

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.framing.shape

    def picture(self, picture: Image.Image) -> np.ndarray:
        return self.framing.isolate(as_batch(picture), self.traced).view.numpy()[0]

    def batch(self, images: np.ndarray) -> np.ndarray:
        images = pictures.with_channels(images, min(images.shape[3], 3))
        count = max(_PIXELS_AT_ONCE // (images.shape[1] * images.shape[2]), 1)
        pieces = np.split(images, range(count, len(images), count))
        return np.concatenate([self.framing.isolate(each, self.traced).view for each in pieces])


class _Glance(NamedTuple):
    is_plain: bool
    is_grey: bool
    is_on_black: bool


def load_figures(
    source: str,
    ground: Ground,
    deslant: Deslant = False,
    image_shape: tuple[int, int, int] | None = None,
    max_side: int = 32,
    skip_unreadable: bool = False,
    reading: Reading = DEFAULT,
) -> ImageData:
    """As `load_images`, but on a plain `ground` each image is the figure in its frame.

    `auto` decides from a sample of the training pictures, and says what it found.
    """
    parts = loading.read_parts(source, max_side, reading)
    glances = [] if ground == "scene" else _glances(parts["train"])
    plain = sum(glance.is_plain for glance in glances)
    found = f"{plain} of {len(glances)} sampled pictures have a plain ground"
    if ground == "auto" and plain < PLAIN_SHARE * max(len(glances), 1):
        logger.info("%s, so all are used whole. The setting ground=plain overrides this.", found)
        if deslant is True:
            logger.warning("Without a plain ground, figures are not set upright (deslant).")
        ground = "scene"
    if ground == "scene":
        return loading.stretched(source, parts, image_shape, max_side, skip_unreadable)

    shape = image_shape or (*_view_size(parts["train"], max_side), _view_channels(glances))
    loses_colour = shape[2] == 1 and not all(glance.is_grey for glance in glances)
    if plain < len(glances) / 2:
        logger.warning("Only %s, yet ground is plain. ground=scene keeps them whole.", found)
    elif ground == "auto" or image_shape is None:
        logger.info(
            "%s, so each figure is cut out and centred%s. The setting ground=scene overrides this.",
            *(found, ", without its colour" * loses_colour),
        )
    upright = _may_stand_upright(parts["train"], shape) if deslant == "auto" else bool(deslant)
    cut = Cut(Framing(shape, upright))
    data = loading.divided(source, parts, lambda each: loading.store(each, cut, skip_unreadable))
    return replace(data, is_upright=upright)


def as_batch(picture: Image.Image) -> np.ndarray:
    """uint8 [1,h,w,1 or 3]. A huge picture shrinks, which leaves its frame as it is."""
    if (factor := math.ceil(math.sqrt(picture.width * picture.height / _MOST_PIXELS))) > 1:
        picture = picture.reduce(factor)
    return np.atleast_3d(np.asarray(picture))[None]


def has_plain_ground(picture: Image.Image) -> bool:
    return bool(Framing((2, 2, 1)).isolate(as_batch(picture)).clutter[0] < 1)


def _glances(part: Part) -> list[_Glance]:
    def glance(picture: Image.Image) -> _Glance:
        small = pictures.fit(picture, (32, 32, 3))[None]
        is_on_black = bool(np.quantile(small.max(-1), 0.25) <= _BLACK)
        return _Glance(has_plain_ground(picture), pictures.are_grey(small), is_on_black)

    return [
        each for each in decode_all(part.sample(_GLANCED_SIDE), glance) if not isinstance(each, str)
    ]


def _may_stand_upright(part: Part, shape: tuple[int, int, int]) -> bool:
    def upright(picture: Image.Image) -> tuple[np.ndarray, float]:
        view, frame, _ = (
            each.numpy()[0] for each in Framing(shape, True).isolate(as_batch(picture))
        )
        across, down = frame[:, 1] * np.maximum(np.subtract(picture.size, 1), 1)
        return view, across / down

    read = decode_all(part.sample(_GLANCED_SIDE, _SLANTS_FROM), upright)
    found = [each for each in read if not isinstance(each, str)]
    if found and slant_tells_apart(*map(np.array, zip(*found, strict=True))):
        logger.info("Some figures differ only in their slant, so none is set upright.")
        return False
    return True


def _view_size(part: Part, max_side: int) -> pictures.Size:
    """Small pictures keep their size. The shape of a large one says nothing of its figure's."""
    height, width = np.quantile(
        part.sizes(max_side + 1) or [(max_side,) * 2], 0.5, 0, method="lower"
    ).tolist()
    return (height, width) if max(height, width) <= max_side else (max_side, max_side)


def _view_channels(glances: list[_Glance]) -> int:
    """Only on black is a figure's colour its own, and not the paper's and the light's as well."""
    on_black = all(glance.is_on_black for glance in glances)
    return 3 if on_black and not all(glance.is_grey for glance in glances) else 1
