"""Image files. tifffile reads TIFF, pillow-heif HEIC, PDFium PDF, and Pillow all others."""

import contextlib
import io

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin

from tf_caps.data import limits
from tf_caps.data.images import pdf, pictures, tiff
from tf_caps.data.images.samples import Samples
from tf_caps.data.reading import Range

Image.init()
pillow_heif.register_heif_opener()
# Photoshop's metadata often passes Pillow's limit for one chunk. That for a whole file stays.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)
# Pillow's own limit is below what phones write.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)

# The first starts an outside program, and Pillow only recognises the others.
_NOT_DECODED = ("EPS", "BUFR", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_FORMATS = [name for name in Image.ID if name not in (*_NOT_DECODED, "TIFF")]
_PNG_DEPTH = 24  # the place in its header of the bits in a sample

SUFFIXES = tuple(
    suffix for suffix, name in Image.EXTENSION.items() if name in (*_FORMATS, "MPO", "TIFF")
)


class Single:
    """A file of one picture, not yet decoded, with the members of a `Tiff`."""

    def __init__(self, content: bytes) -> None:
        try:
            self._picture = picture = Image.open(io.BytesIO(content), formats=_FORMATS)
        except Image.UnidentifiedImageError:
            raise ValueError("not an image that can be read; save it as PNG or JPEG") from None
        except Image.DecompressionBombError:
            raise ValueError(f"over the limit of {limits.MAX_PIXELS:,} pixels") from None
        limits.check_pixels(*picture.size)
        self._deep_png = content if picture.format == "PNG" and content[_PNG_DEPTH] > 8 else None
        self.pages = [0]
        # The further frames of a phone's JPEG are previews and maps of depth or brightness.
        is_animated = picture.format != "MPO" and getattr(picture, "is_animated", False)
        self.passed_over = "animation's later frames" * is_animated

    def is_deep(self, page: int) -> bool:
        return bool(self._deep_png) or self._picture.mode.startswith(("I", "F"))

    def samples(self, page: int) -> Samples:
        """Only if it `is_deep`. Pillow would drop the low bytes of a PNG's colours."""
        values = imagecodecs.png_decode(self._deep_png) if self._deep_png else self._picture
        values = np.atleast_3d(np.asarray(values))
        mode = "RGB" if values.shape[2] > 2 else "L"
        alpha = values[..., -1] if values.shape[2] > len(mode) else None
        return Samples(values[..., : len(mode)], mode, alpha, self._orientation())

    def picture(self, enough: int | None) -> Image.Image:
        """Only unless it `is_deep`."""
        if enough:
            self._picture.draft(None, (enough, enough))
        self._picture.load()
        return pictures.upright(pictures.plain(self._picture), self._orientation())

    def _orientation(self) -> object:
        with contextlib.suppress(Exception):  # damaged metadata does no harm to the pixels
            return self._picture.getexif().get(ExifTags.Base.Orientation)
        return None


ImageFile = Single | tiff.Tiff | pdf.Pdf


def opened(content: bytes) -> ImageFile:
    """Goes by the bytes, whatever the file is called. Raises if they hold no picture."""
    if content.startswith(pdf.SIGNATURE):
        return pdf.Pdf(content)
    return tiff.Tiff(content) if content.startswith(tiff.SIGNATURES) else Single(content)


def decode(
    file: bytes | ImageFile,
    page: int | None = None,
    pixel_range: Range | None = None,
    enough: int | None = None,
) -> Image.Image:
    """The upright picture in mode L or RGB. A JPEG may shrink to a shorter side of `enough`."""
    file = opened(file) if isinstance(file, bytes) else file
    page = file.pages[0] if page is None else page
    if isinstance(file, Single) and not file.is_deep(page):
        return file.picture(enough)
    return file.samples(page).picture(pixel_range)
