"""One picture in 8-bit grey or RGB, and its conversion to a given shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

Size = tuple[int, int]  # (H, W)

#: On white, a transparent picture with nothing darker than this would be all but blank.
PALEST_ON_WHITE = 170

# A JPEG is decoded at no less than this many times the size that is kept of it.
_OVERSAMPLING = 4
_GREY_TOLERANCE = 2  # lossy codecs tint a grey picture by a level or two
# By the orientation that EXIF and TIFF state.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Conversion(Protocol):
    """Makes images of one `shape` (H, W, C) and `dtype` from pictures of any size."""

    @property
    def shape(self) -> tuple[int, int, int]: ...

    @property
    def dtype(self) -> type[np.generic]: ...

    @property
    def enough(self) -> int | None:
        """A shorter side beyond which a picture's pixels make no difference."""

    def picture(self, picture: Image.Image) -> np.ndarray: ...

    def batch(self, images: np.ndarray) -> np.ndarray:
        """The same for each of uint8 `images` [n,h,w,1, 3 or 4]."""


@dataclass(frozen=True)
class Stretch:
    """The `Conversion` that keeps the whole picture."""

    shape: tuple[int, int, int]
    resample: Image.Resampling = Image.Resampling.BILINEAR
    dtype = np.uint8

    @property
    def enough(self) -> int:
        return _OVERSAMPLING * max(self.shape[:2])

    def picture(self, picture: Image.Image) -> np.ndarray:
        return fit(picture, self.shape, self.resample)

    def batch(self, images: np.ndarray) -> np.ndarray:
        if images.shape[1:3] == self.shape[:2]:
            return with_channels(images, self.shape[2])
        return np.stack([self.picture(from_array(image)) for image in images])


class CentreSquare(Stretch):
    """The `Conversion` that keeps the largest square in the middle."""

    def picture(self, picture: Image.Image) -> np.ndarray:
        side = min(picture.size)
        left, top = (picture.width - side) // 2, (picture.height - side) // 2
        return super().picture(picture.crop((left, top, left + side, top + side)))

    def batch(self, images: np.ndarray) -> np.ndarray:
        return np.stack([self.picture(from_array(image)) for image in images])


def from_array(pixels: np.ndarray) -> Image.Image:
    """The picture in uint8 `pixels` [H,W,C] with 1, 3 or 4 channels, in mode L or RGB."""
    return plain(Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels))


def plain(picture: Image.Image) -> Image.Image:
    """In mode L or RGB. What is transparent lies on white, or on black if it is all pale."""
    if not picture.has_transparency_data:
        return picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
    layer = picture.convert("RGBA")
    for colour in ("white", "black"):
        paper = Image.new("RGB", picture.size, colour)
        paper.paste(layer, mask=layer)
        if np.asarray(paper.convert("L")).min() < PALEST_ON_WHITE or not layer.getbbox():
            break
    return paper


def upright(picture: Image.Image, orientation: object) -> Image.Image:
    """Pillow's own function writes the EXIF data anew, and fails on the oddities of cameras."""
    for number, turn in _TURNS.items():
        if orientation in (number, str(number), bytes([number]), (number,)):
            turned = picture.transpose(turn)
            turned.info = {"icc_profile": picture.info.get("icc_profile")}  # no second turn
            return turned
    return picture


def fit(
    picture: Image.Image,
    shape: tuple[int, int, int],
    resample: Image.Resampling = Image.Resampling.BILINEAR,
) -> np.ndarray:
    """The whole picture stretched to uint8 `shape` (H, W, C), with antialiasing."""
    height, width, channels = shape
    resized = picture.resize((width, height), resample)
    return np.asarray(resized.convert("L" if channels == 1 else "RGB")).reshape(shape)


def with_channels(images: np.ndarray, channels: int) -> np.ndarray:
    """uint8 `images` [n,H,W,C] with one or three channels, each exactly as `fit` would give it."""
    count, height, width, own_channels = images.shape
    if own_channels == 4:  # each chooses its own ground
        return np.stack([fit(from_array(each), (height, width, channels)) for each in images])
    column = from_array(images.reshape(count * height, width, own_channels))
    return fit(column, (count * height, width, channels)).reshape(count, height, width, channels)


def are_grey(images: np.ndarray) -> bool:
    """Whether uint8 `images` [n,H,W,3] show no colour."""
    return bool(np.abs(np.diff(images.astype(np.int16))).max() <= _GREY_TOLERANCE)


def common_size(sizes: Sequence[Size], max_side: int) -> Size:
    """The median height and width, scaled down together if one of them exceeds `max_side`."""
    height, width = np.quantile(sizes, 0.5, axis=0, method="lower").tolist()
    scale = min(1.0, max_side / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))
