"""A PDF of the scans, on which each word lies as text that cannot be seen."""

import hashlib
import io
from pathlib import Path

import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image
from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

from tf_caps.documents.direction import swept
from tf_caps.documents.text import PageText, Word

_POINTS_PER_PIXEL = 72 / 300
# In thousandths of the font's size.
_ADVANCE, _ASCENT, _DESCENT = 500, 750, 250
_INVISIBLE = 3

rl_config.useA85 = 0  # it makes pictures a quarter larger, and slowly


class SearchablePdf:
    """Add the pages in order, and then `save` it."""

    def __init__(self, path: Path) -> None:
        self._canvas = Canvas(str(path), invariant=True, pageCompression=True)
        self._canvas.setTitle("")

    def add(self, page: PageText, picture: Image.Image) -> None:
        canvas, (width, height) = self._canvas, page.size
        canvas.setPageSize((_POINTS_PER_PIXEL * width, _POINTS_PER_PIXEL * height))
        canvas.scale(_POINTS_PER_PIXEL, _POINTS_PER_PIXEL)
        canvas.drawImage(ImageReader(_packed(picture)), 0, 0, width, height)
        text = canvas.beginText()
        text.setTextRenderMode(_INVISIBLE)
        text.setFont(_font_for(page.text), 1)
        for line in page.lines:
            for word in sorted(line.words, key=lambda each: each.corners[0, 0]):
                text.setTextTransform(*_placed(word, height))
                # Viewers expect the letters as they stand from the left, and a space after them.
                shown = swept(word.text, page.right_to_left)[:: -1 if page.right_to_left else 1]
                text.textOut(f"{shown} ")
        canvas.drawText(text)
        canvas.showPage()

    def save(self) -> None:
        self._canvas.save()


def _placed(word: Word, page_height: int) -> list[float]:
    """The matrix that lays the word's letters over its corners. A PDF's y runs upwards."""
    top_left, _, bottom_right, bottom_left = word.corners * [1, -1] + [0, page_height]
    along = (bottom_right - bottom_left) / (len(word.text) * _ADVANCE / 1000)
    up = top_left - bottom_left
    return np.concatenate([along, up, bottom_left + up * _DESCENT / 1000]).tolist()


def _packed(picture: Image.Image) -> Image.Image | io.BytesIO:
    """Black and white is packed without loss, and all else as JPEG."""
    if picture.getcolors(2):
        return picture.convert("L")
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return io.BytesIO(file.getvalue())


def _font_for(text: str) -> str:
    """The name of a font with a plain box for each character, as no real one has all scripts."""
    codes = sorted(set(map(ord, text + " ")) - {ord("\n")})
    name = "Boxes" + hashlib.sha256(str(codes).encode()).hexdigest()[:12]
    if name in pdfmetrics.getRegisteredFontNames():
        return name
    pen, glyphs = TTGlyphPen(None), {code: f"g{code}" for code in codes}
    pen.moveTo((0, -_DESCENT))
    for corner in ((0, _ASCENT), (_ADVANCE, _ASCENT), (_ADVANCE, -_DESCENT)):
        pen.lineTo(corner)
    pen.closePath()
    builder, order = FontBuilder(1000), [".notdef", *glyphs.values()]
    builder.setupGlyphOrder(order)
    builder.setupCharacterMap(glyphs)
    builder.setupGlyf(dict.fromkeys(order, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(order, (_ADVANCE, 0)))
    builder.setupHorizontalHeader(ascent=_ASCENT, descent=-_DESCENT)
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupOS2(sTypoAscender=_ASCENT, sTypoDescender=-_DESCENT, fsType=0)
    builder.setupPost()
    builder.save(file := io.BytesIO())
    pdfmetrics.registerFont(ttfonts.TTFont(name, io.BytesIO(file.getvalue())))
    return name
