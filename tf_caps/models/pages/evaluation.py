"""The scores. Transcriptions are read here and by `name`, and never in training."""

import logging

import numpy as np
from tqdm import tqdm

from tf_caps.documents.book import Book, Leaf
from tf_caps.documents.transcriptions import Written
from tf_caps.evaluation.reading import error_rates
from tf_caps.models.family import Metrics
from tf_caps.models.pages.glyphs import strip_misfit
from tf_caps.models.pages.model import PageReader, Scribe

logger = logging.getLogger(__name__)

_LOOKED_AT = 4  # pages, if there is no text to compare


def scores(model: PageReader, book: Book) -> Metrics:
    """Of whole pages, without those that the reader was taught on, unless no other is there."""
    scribe, metrics = Scribe(model), Metrics()
    can_read = scribe.reader or scribe.names
    pages: list[tuple[Leaf, list[Written] | None]]
    pages = [(leaf, x) for leaf in book.leaves if can_read and (x := leaf.written()) is not None]
    known = {place.digest for place in model.corrections.texts()} if model.corrections else set()
    known |= set(model.taught.digests if model.taught else ())
    if (unseen := [pair for pair in pages if pair[0].digest not in known]) != pages:
        if unseen:
            logger.warning(
                "Left out %d page(s) that the reader was taught on.", len(pages) - len(unseen)
            )
        else:
            logger.warning("These scores are of the pages that the reader was taught on.")
            metrics["split"] = "training"
    spread = np.unique(np.linspace(0, len(book.leaves) - 1, _LOOKED_AT + 2)[1:-1].round())
    pages = unseen or pages or [(book.leaves[int(number)], None) for number in spread]
    texts, misfits = [], []
    for leaf, written in tqdm(pages, "Scoring", unit="page", leave=False, disable=None):
        if picture := leaf.picture():
            lines = scribe.lines(picture)
            misfits += [strip_misfit(scribe.font.alphabet, x.strip.ink, x.glyphs) for x in lines]
            if written is not None:
                texts.append(
                    (" ".join(x.spelling.text for x in lines), " ".join(x.text for x in written))
                )
    return {
        **(error_rates(texts) if texts else {}),
        "kinds": len(scribe.font.alphabet),
        "pages": len(pages),
        "lines": len(misfits),
        "misfit": float(np.median(misfits)) if misfits else float("nan"),
    } | metrics
