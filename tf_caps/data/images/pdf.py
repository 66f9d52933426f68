"""The pages of a PDF, drawn by PDFium."""

import contextlib
import threading

import numpy as np
import pypdfium2 as pdfium

from tf_caps.data import limits
from tf_caps.data.images.samples import Samples

SIGNATURE, SUFFIX = b"%PDF-", ".pdf"
_PIXELS_PER_POINT = 300 / 72
_LOCK = threading.Lock()  # PDFium serves one thread at a time


class Pdf:
    """One file, with the members of a `Tiff`."""

    passed_over = ""

    def __init__(self, content: bytes) -> None:
        self._content = content
        with _LOCK, contextlib.closing(pdfium.PdfDocument(content)) as document:
            self.pages = list(range(len(document)))

    def is_deep(self, page: int) -> bool:
        return False

    def samples(self, page: int) -> Samples:
        """At the resolution of its scan, or at 300 dots an inch if it holds none."""
        with _LOCK, contextlib.closing(pdfium.PdfDocument(self._content)) as document:
            own = document[page]
            width, height = own.get_size()
            scale = max(_scan_scales(own), default=_PIXELS_PER_POINT)
            limits.check_pixels(round(scale * width), round(scale * height))
            # PDFium rounds sizes up, which would stretch a scan that fits its page exactly.
            box = np.add(own.get_bbox(), [-1e-3, -1e-3, 1e-3, 1e-3])
            own.set_mediabox(*box)
            own.set_cropbox(*box)
            with contextlib.closing(own.render(scale * (1 - 1e-4))) as bitmap:
                return Samples(np.array(bitmap.to_pil().convert("RGB")), "RGB")


def _scan_scales(page: pdfium.PdfPage) -> list[float]:
    scales = []
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = image.get_bounds()
        if (area := (right - left) * (top - bottom)) > np.prod(page.get_size()) / 2:
            scales.append(float(np.sqrt(np.prod(image.get_px_size()) / area)))
    return scales
