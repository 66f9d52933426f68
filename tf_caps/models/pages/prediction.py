"""What `predict` writes: each page's text, a row for each glyph, and overlays."""

import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps
from tqdm import tqdm

from tf_caps.documents.book import Leaf
from tf_caps.documents.strips import HEIGHT, MIDDLE, X_HEIGHT
from tf_caps.models.family import PredictRequest
from tf_caps.models.pages.alphabet import WIDTH, sketched
from tf_caps.models.pages.glyphs import own_ink
from tf_caps.models.pages.model import PageReader, Scribe
from tf_caps.models.pages.reading import ReadLine
from tf_caps.models.pages.search import one_blas_thread
from tf_caps.report.drawing import label_font, palette

logger = logging.getLogger(__name__)

_COLUMNS = ["file", "object", "cluster", "name", "confidence", "novelty"]
_COLUMNS += ["x", "y", "width", "height", "angle", "line", "word"]
_PAGES_AT_ONCE = 3
_WHOLE = dict.fromkeys(["object", "cluster", "line", "word"], "Int64")


def predict(model: PageReader, request: PredictRequest) -> Iterator[pd.DataFrame]:
    scribe, blank = Scribe(model), []
    if request.on_page:
        scribe.require_letters()
    if model.taught and model.typed_names() != model.taught.typed:
        logger.warning("names.csv has changed since the reader was trained. Run `name` again.")
    names = model.names()
    for leaf, picture, lines in _read_ahead(scribe, request):
        lines = [line for line in scribe.corrected(lines) if line.spelling.text.strip()]
        blank += [leaf.name] * (not lines)
        if request.on_page:
            request.on_page(scribe.page_text(leaf.name, picture.size, lines), picture)
        if request.overlay:
            request.overlay(leaf.name, overlay(picture, lines))
        table = _table(scribe, lines, request.embeds).assign(file=leaf.name)
        table["name"] = [names.get(kind, "") for kind in table["cluster"].fillna(-1)]
        yield table[_COLUMNS + ["embedding"] * request.embeds].astype(_WHOLE).round(4)
    if blank:
        logger.warning("No text was found on %d page(s), such as %s.", len(blank), blank[0])


def _read_ahead(
    scribe: Scribe, request: PredictRequest
) -> Iterator[tuple[Leaf, Image.Image, list[ReadLine]]]:
    """The pages in order. A few are read at once, since finding lines keeps to one core."""
    waiting: deque[tuple[Leaf, Image.Image, Future[list[ReadLine]]]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(_PAGES_AT_ONCE) as pool:
        for leaf in tqdm(request.book.leaves, "Reading", unit="page", leave=False, disable=None):
            if picture := leaf.picture():
                shown = ImageOps.invert(picture) if request.invert else picture
                waiting.append((leaf, picture, pool.submit(scribe.lines, shown, leaf.digest)))
            else:
                request.unreadable.append(leaf.name)
            if len(waiting) > _PAGES_AT_ONCE:
                yield *waiting[0][:2], waiting.popleft()[2].result()
        for leaf, picture, lines in waiting:
            yield leaf, picture, lines.result()


def overlay(picture: Image.Image, lines: list[ReadLine]) -> Image.Image:
    """The page with each line's number, its words' boxes and its baseline."""
    marked, colours = picture.convert("RGB"), np.rint(255 * palette(4)).astype(int).tolist()
    pen = ImageDraw.Draw(marked, "RGBA")
    for number, line in enumerate(lines):
        colour, text = tuple(colours[number % len(colours)]), line.text_line()
        size = max(X_HEIGHT * float(np.hypot(*line.strip.down[-1])), 10)
        for word in text.words:
            pen.polygon(word.corners.ravel().tolist(), (*colour, 45))
        pen.line(text.baseline.ravel().tolist(), colour, round(size / 12))
        pen.text(
            tuple(text.baseline[0] - (size / 3, 0)), str(number), colour, label_font(size), "rs"
        )
    return marked


def _table(scribe: Scribe, lines: list[ReadLine], embeds: bool) -> pd.DataFrame:
    """The glyphs in reading order. `line` and `word` count as the text's lines and words do."""
    alphabet, tables = scribe.font.alphabet, []
    for number, line in enumerate(lines):
        (kinds, lefts, misfits, confidence), strip = line.glyphs, line.strip
        columns = (lefts + WIDTH // 2).clip(0, len(strip.middle) - 1)
        middle, down, boxes = strip.middle[columns], strip.down[columns], alphabet.boxes[kinds]
        rows = boxes[:, [2, 2, 3, 3], None] - MIDDLE
        along = boxes[:, [0, 1, 0, 1], None] - WIDTH // 2 - (scribe.config.slant or 0) * rows
        corners = middle[:, None] + rows * down[:, None] + along * (down[:, None, ::-1] * [1, -1])
        low, high, spans = corners.min(1), corners.max(1), line.word_spans()
        outside = np.maximum(spans[:, 0] - columns[:, None], columns[:, None] - spans[:, 1])
        table = pd.DataFrame(np.hstack([low, high - low]), columns=["x", "y", "width", "height"])
        table = table.assign(
            cluster=kinds,
            confidence=confidence,
            novelty=misfits / scribe.font.novel_misfit,
            angle=np.degrees(np.arctan2(*down.T)),
            line=number,
            word=outside.argmin(1),
        )
        if embeds:
            table["embedding"] = list(sketched(own_ink(alphabet, strip.ink, kinds, lefts)))
        tables.append(table[:: -1 if scribe.right_to_left else 1])
    if not tables:
        nothing = sketched(np.zeros((1, HEIGHT, WIDTH), "f"))
        return pd.DataFrame(np.nan, [0], _COLUMNS).assign(embedding=list(nothing))
    return pd.concat(tables, ignore_index=True).reset_index(names="object")
