"""The lines from which a book's alphabet is learned, and the settings that they decide."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from tf_caps.documents import layout, strips
from tf_caps.documents.book import Book
from tf_caps.documents.layout import Phrase
from tf_caps.errors import UsageError
from tf_caps.models.pages.config import PagesConfig

#: Ink with less than this share of a book's contrast may show through from the other side.
FAINT = 0.5
_MOST_PIXELS = 4e8  # of the pages that are looked at, however little they hold
_SLANTED_BY = 30  # phrases


def resolved(config: PagesConfig, book: Book) -> PagesConfig:
    if config.x_height and config.slant is not None and config.contrast:
        return config
    phrases = [each for page in _pages(config, book) for each in page]
    x_height = config.x_height or round(layout.usual_x_height(phrases), 2)
    longest = sorted(phrases, key=lambda each: -each.length)
    level = [each.strip(each.x_height, 0.0).ink for each in longest[:_SLANTED_BY]]
    slant = layout.usual_slant(level) if config.slant is None else config.slant
    contrast = float(np.median([each.contrast for each in longest[: len(longest) // 2 + 1]]))
    return replace(config, x_height=x_height, slant=slant, contrast=round(min(contrast, 1), 3))


def sample_of(config: PagesConfig, book: Book) -> list[np.ndarray]:
    """Strips [HEIGHT,W] of the ordinary text: not faint, not aside and of its page's size."""
    inks = []
    for page in _pages(config, book):
        x_height = layout.usual_x_height(page, config.x_height)
        inks += [
            each.strip(x_height, config.slant or 0.0).ink
            for each in page
            if not (each.is_aside or each.is_initial or each.differs_from(x_height))
            and each.contrast > FAINT * config.contrast
        ]
    if not inks:
        raise _no_text(book)
    return [inks[n] for n in np.random.default_rng(config.seed).permutation(len(inks))]


def _pages(config: PagesConfig, book: Book) -> list[list[Phrase]]:
    """The phrases of pages from all over the book, until there are enough."""
    if "phrases" in book.memo:
        return book.memo["phrases"]
    pages, pixels = [], 0
    order = np.random.default_rng(config.seed).permutation(len(book.leaves))
    total = config.sample_columns
    with tqdm(None, "Finding lines", total, False, disable=None, bar_format="{l_bar}{bar}") as bar:
        columns = 0.0
        for leaf in map(book.leaves.__getitem__, order):
            if columns >= total or pixels >= _MOST_PIXELS:
                break
            if picture := leaf.picture():
                pixels += picture.width * picture.height
                pages.append(layout.find_phrases(picture))
                columns += strips.X_HEIGHT * sum(each.length for each in pages[-1])
                bar.update(min(columns, total) - bar.n)
    if not any(pages):
        raise _no_text(book)
    return book.memo.setdefault("phrases", list(filter(None, pages)))


def _no_text(book: Book) -> UsageError:
    return UsageError(f"No lines of text were found in {book.name}. Give scans of printed pages.")
