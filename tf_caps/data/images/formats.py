"""Image files, decoded by Pillow."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from tf_caps.data import limits
from tf_caps.data.images import levels, pictures
from tf_caps.data.reading import Range

Image.init()
# Photoshop's metadata often passes Pillow's limit for one chunk. That for a whole file stays.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)

# The first starts an outside program, and Pillow only recognises the others.
_NOT_DECODED = ("EPS", "BUFR", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_FORMATS = [name for name in Image.ID if name not in _NOT_DECODED]

SUFFIXES = (
    *(suffix for suffix, name in Image.EXTENSION.items() if name in (*_FORMATS, "MPO")),
    *(".heic", ".heif"),  # reported as unreadable, rather than passed over
)
FORMAT_1_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".tif", ".tiff")
PAGED_SUFFIXES = (".tif", ".tiff")

_SUBFILE_TYPE = 254  # the tag whose lowest bit marks a page of a TIFF as a preview


def opened(content: bytes, page: int = 0) -> Image.Image:
    """The picture in a file, not yet decoded. Raises if there is none."""
    over_limit = f"over the limit of {limits.MAX_PIXELS:,} pixels"
    try:
        picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.UnidentifiedImageError:
        raise ValueError("not an image that Pillow reads; save it as PNG or JPEG") from None
    except Image.DecompressionBombError:
        raise ValueError(over_limit) from None
    if page:
        picture.seek(page)
    if picture.width * picture.height > limits.MAX_PIXELS:
        raise ValueError(f"{picture.width}x{picture.height} is {over_limit}")
    return picture


def decode(
    content: bytes, page: int = 0, pixel_range: Range | None = None, enough: int | None = None
) -> Image.Image:
    """The upright picture in mode L or RGB. A JPEG may shrink to a shorter side of `enough`."""
    if (deep := deep_pixels(picture := opened(content, page), content)) is not None:
        colours = levels.to_bytes(deep, pixel_range or (0, 2**16 - 1))
        if deep.shape[2] == 4:
            colours[..., 3] = deep[..., 3] >> 8
        return pictures.from_array(colours)
    if enough:
        picture.draft(None, (enough, enough))
    ImageOps.exif_transpose(picture, in_place=True)
    return pictures.plain(picture)


def pages(content: bytes) -> list[int]:
    """Those of a TIFF, without its previews."""
    picture: Any = opened(content)
    found = [0]
    for page in range(1, picture.n_frames if picture.format == "TIFF" else 1):
        picture.seek(page)
        found += [page] * (picture.tag_v2.get(_SUBFILE_TYPE, 0) % 2 == 0)
    return found


def deep_pixels(picture: Any, content: bytes) -> np.ndarray | None:
    """[h,w,1, 3 or 4], upright, if the `picture` in `content` has more than 8 bits a channel."""
    if picture.mode.startswith(("I", "F")):
        return np.atleast_3d(np.asarray(ImageOps.exif_transpose(picture)))
    if picture.format not in ("PNG", "TIFF") or not picture.tile:
        return None
    if not _raw_mode(picture.tile[0]).startswith(("RGB;16", "RGBA;16")):
        return None
    # Pillow keeps the high byte of 16-bit colour. In the other byte order, that is the low one.
    twin: Any = opened(content, picture.tell())
    twin.tile = [tile._replace(args=_other_order(tile.args)) for tile in twin.tile]
    high, low = (np.asarray(ImageOps.exif_transpose(each), np.uint16) for each in (picture, twin))
    return high << 8 | low


def _raw_mode(tile: Any) -> str:
    return tile.args if isinstance(tile.args, str) else tile.args[0]


def _other_order(arguments: Any) -> Any:
    if isinstance(arguments, str):
        return arguments[:-1] + ("L" if arguments.endswith("B") else "B")
    return _other_order(arguments[0]), *arguments[1:]
