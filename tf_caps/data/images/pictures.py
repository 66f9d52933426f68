"""One picture, from any file or array to the same 8-bit pixels."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image, ImageOps

from tf_caps.data import limits

Size = tuple[int, int]  # (H, W)

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".gif"),  # never read, but reported rather than lost in silence
)
FORMAT_NAMES = "PNG, JPEG, BMP, WebP or TIFF"

# Pillow goes by content, not by suffix, and some of its other decoders start outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF")
_GREY_TOLERANCE = 2  # lossy codecs tint a grey picture by a level or two


class Conversion(Protocol):
    """Makes images of one `shape` (H, W, C) and `dtype` from pictures of any size."""

    @property
    def shape(self) -> tuple[int, int, int]: ...

    @property
    def dtype(self) -> type[np.generic]: ...

    def picture(self, picture: Image.Image) -> np.ndarray: ...

    def batch(self, images: np.ndarray) -> np.ndarray:
        """The same for each of uint8 `images` [n,h,w,1, 3 or 4]."""


@dataclass(frozen=True)
class Stretch:
    """The `Conversion` that keeps the whole picture."""

    shape: tuple[int, int, int]
    dtype = np.uint8

    def picture(self, picture: Image.Image) -> np.ndarray:
        return fit(picture, self.shape)

    def batch(self, images: np.ndarray) -> np.ndarray:
        if images.shape[1:3] == self.shape[:2]:
            return with_channels(images, self.shape[2])
        return np.stack([self.picture(from_array(image)) for image in images])


def decode(content: bytes) -> Image.Image:
    """The upright picture in an image file, in mode L or RGB. Raises if there is none."""
    over_limit = f"over the limit of {limits.MAX_PIXELS:,} pixels"
    try:
        picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.UnidentifiedImageError:
        raise ValueError(f"not a {FORMAT_NAMES} image") from None
    except Image.DecompressionBombError:
        raise ValueError(over_limit) from None
    if picture.width * picture.height > limits.MAX_PIXELS:
        raise ValueError(f"{picture.width}x{picture.height} is {over_limit}")
    ImageOps.exif_transpose(picture, in_place=True)
    return _plain(picture)


def from_array(pixels: np.ndarray) -> Image.Image:
    """The picture in uint8 `pixels` [H,W,C] with 1, 3 or 4 channels, in mode L or RGB."""
    return _plain(Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels))


def _plain(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255. It keeps the high byte of 16-bit colour, as here.
        return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode in ("I", "F"):
        raise ValueError("signed, 32-bit or floating-point pixels have no fixed range")
    if picture.has_transparency_data:
        layer = picture if picture.mode == "RGBA" else picture.convert("RGBA")
        paper = Image.new("RGB", picture.size, "white")
        paper.paste(layer, mask=layer)
        return paper
    return picture if picture.mode in ("L", "RGB") else picture.convert("RGB")


def fit(picture: Image.Image, shape: tuple[int, int, int]) -> np.ndarray:
    """The whole picture stretched to uint8 `shape` (H, W, C), by an antialiased bilinear filter."""
    height, width, channels = shape
    resized = picture.resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(resized.convert("L" if channels == 1 else "RGB")).reshape(shape)


def with_channels(images: np.ndarray, channels: int) -> np.ndarray:
    """uint8 `images` [n,H,W,C] with one or three channels, each exactly as `fit` would give it."""
    count, height, width, own_channels = images.shape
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
