"""The pages of a TIFF, read by tifffile."""

import io
import itertools
import logging
import struct

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from tf_caps.data import limits
from tf_caps.data.images.samples import Samples

# Its complaints name no file, and ours do.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# Pillow's mode, and the number of samples that are colours.
_MODES: dict[int, tuple[str, int]] = {
    PHOTOMETRIC.MINISWHITE: ("L", 1),
    PHOTOMETRIC.MINISBLACK: ("L", 1),
    PHOTOMETRIC.PALETTE: ("RGB", 1),
    PHOTOMETRIC.RGB: ("RGB", 3),
    PHOTOMETRIC.YCBCR: ("YCbCr", 3),
    PHOTOMETRIC.CIELAB: ("LAB", 3),
    PHOTOMETRIC.SEPARATED: ("CMYK", 4),
}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


class Tiff:
    """One file, whose pages threads may read in any order.

    Attributes:
        pages: the numbers of those that are pictures, or that cannot be read.
        passed_over: in words, what else it holds.
    """

    def __init__(self, content: bytes) -> None:
        self._content, self._file = content, tifffile.TiffFile(io.BytesIO(content))
        self._file.filehandle.set_lock(True)
        self._found = self._walk()
        self.pages = [n for n, page in enumerate(self._found) if not _is_companion(page)] or [0]
        self.passed_over = "file's masks and previews" * (len(self.pages) < len(self._found))

    def is_deep(self, page: int) -> bool:
        """Whether a page's numbers need a range of black and white."""
        own = self._page(page)
        return own.dtype not in (np.uint8, np.bool_) and own.photometric != PHOTOMETRIC.PALETTE

    def samples(self, page: int) -> Samples:
        own = self._page(page)
        limits.check_pixels(own.imagewidth, own.imagelength)
        if max(map(sum, zip(own.dataoffsets, own.databytecounts, strict=False))) > self._size:
            raise ValueError("the file is cut short")
        mode, count = _MODES.get(own.photometric, ("", 0))
        if not mode or own.imagedepth > 1 or not 0 <= own.samplesperpixel - count <= 1:
            raise ValueError("it is neither one grey nor one colour picture; save it as RGB")
        # Either the first axis or the last holds the samples, and the other has length 1.
        if (own.bitspersample, own.samplesperpixel, own.compression) == (1, 1, COMPRESSION.LZW):
            # Scanners end such a stream badly. libtiff stops at the last pixel, and tifffile not.
            planes = imagecodecs.tiff_decode(self._content, page).reshape(own.shaped)[:, 0]
        else:
            planes = own.asarray(squeeze=False, maxworkers=1)[:, 0]
        values = np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1)
        if own.photometric == PHOTOMETRIC.YCBCR and own.compression in _JPEGS and len(planes) == 1:
            mode = "RGB"  # the codec has converted it
        indices = values[..., 0]
        if own.bitspersample in range(1, 8):
            values = values.astype(np.uint8) * np.uint8(255 // (2**own.bitspersample - 1))
        colours = values[..., :count]
        if own.photometric == PHOTOMETRIC.PALETTE:
            palette = np.asarray(own.colormap).T
            palette = palette >> 8 if palette.max() > 255 else palette  # some programs write bytes
            colours = palette.astype(np.uint8).take(indices, axis=0)
        has_alpha = values.shape[2] > count and any(each in _ALPHAS for each in own.extrasamples)
        return Samples(
            colours,
            mode,
            values[..., count] if has_alpha else None,
            own.tags.valueof("Orientation"),
            is_white_at_zero=own.photometric == PHOTOMETRIC.MINISWHITE,
            is_premultiplied=EXTRASAMPLE.ASSOCALPHA in own.extrasamples,
        )

    @property
    def _size(self) -> int:
        return self._file.filehandle.size

    def _page(self, page: int) -> tifffile.TiffPage:
        if isinstance(found := self._found[page], str):
            raise ValueError(found)
        return found

    def _walk(self) -> list[tifffile.TiffPage | str]:
        """Each page, or why it cannot be read. tifffile only logs that a chain of pages breaks."""
        file, found, seen = self._file, list[tifffile.TiffPage | str](), set[int]()
        lost = "the file is cut short or damaged from this page on"
        for number in itertools.islice(itertools.count(), self._size):
            try:
                page = file.pages[number].aspage()
            except IndexError:
                break
            except Exception as error:  # damaged tags raise errors of any type
                found.append(f"its description is damaged: {error}")
                continue
            if page.offset in seen:
                return [*found, lost]
            seen.add(page.offset)
            found.append(page)
        file.filehandle.seek(file.pages.next_page_offset or 0)
        link = file.filehandle.read(file.tiff.offsetsize)
        if not found or link != struct.pack(file.tiff.offsetformat, 0):
            found.append(lost)
        elif (file.imagej_metadata or {}).get("images", 0) > len(found):
            found.append("ImageJ gave the frames from this one on no pages; save them again")
        return found


def _is_companion(page: tifffile.TiffPage | str) -> bool:
    return not isinstance(page, str) and (page.is_reduced or page.is_mask)
