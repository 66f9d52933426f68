"""The pages that a user gives, and the transcriptions that lie beside them."""

import functools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tf_caps.data import listing, summary, text_files
from tf_caps.data.images import files, formats, npz, pdf, sources
from tf_caps.data.images.parts import ArrayPart, Opener, Part, announce, decode_all
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.documents import synthetic
from tf_caps.documents.transcriptions import SUFFIXES, Written, read_transcription
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

_PICTURES = (*formats.SUFFIXES, pdf.SUFFIX)

Transcription = Callable[[], list[Written] | None]


@dataclass(frozen=True)
class Leaf:
    """One picture: a page, or a line. It is known again by its `digest`."""

    name: str
    digest: str
    opener: Opener
    transcription: Transcription | None = None

    def picture(self) -> Image.Image | None:
        """None, with a warning, if it cannot be read."""
        (picture,) = decode_all([self.opener], lambda each: each)
        if isinstance(picture, str):
            logger.warning("Left out %s, which cannot be read (%s).", self.name, picture)
            return None
        return picture

    def written(self) -> list[Written] | None:
        return self.transcription() if self.transcription else None


@dataclass(frozen=True)
class Book:
    """Nothing of its `leaves` is read before it is needed. `memo` keeps what was worked out."""

    name: str
    leaves: Sequence[Leaf]
    parts: Sequence[Part]
    memo: dict[str, Any] = field(default_factory=dict)


def open_book(names: Sequence[str], reading: Reading = DEFAULT) -> Book:
    """From files, folders, zips or the name of a synthetic book. It says what it found."""
    leaves, parts, left_out = [], [], list[str]()
    for name in names:
        for part, beside in _parts(name, reading, left_out):
            rows = zip(part.names, part.digests.tolist(), part.openers(), strict=True)
            leaves += [Leaf(own, f"{n:016x}", opener, beside.get(own)) for own, n, opener in rows]
            parts.append(part)
    place = names[0] if len(names) == 1 else f"{len(names):,} paths"
    transcribed = sum(leaf.transcription is not None for leaf in leaves)
    found = f"{len(leaves):,} picture{'s' * (len(leaves) != 1)} in {place}"
    announce(found + f", {transcribed:,} with a transcription" * bool(transcribed), parts, left_out)
    return Book(place, leaves, parts)


def _parts(
    name: str, reading: Reading, left_out: list[str]
) -> Iterator[tuple[Part, dict[str, Transcription]]]:
    if name in synthetic.BOOKS:
        pictures, texts = zip(*synthetic.pages(name), strict=True)
        drawn = ArrayPart(name, np.array(pictures)[..., None], None)
        lines = (list(map(Written, text)).copy for text in texts)
        yield drawn, dict(zip(drawn.names, lines, strict=True))
        return
    path = sources.existing(name)
    if path is None or path.suffix.lower() in npz.SUFFIXES:
        yield from ((part, {}) for part in sources.read_input(name, reading))
        return
    if sources.holds_files(path):
        found = listing.Files(path, _PICTURES)
        paths = sorted(listing.ending(found.paths, _PICTURES), key=_by_number)
        # What `predict` wrote is a transcription only where the user has given no other.
        texts = listing.ending(found.paths, SUFFIXES) or listing.ending(found.outputs, SUFFIXES)
        read, others = found.read, sorted(set(found.paths).difference(paths, texts))
        left_out += summary.some(sorted(set(found.outputs).difference(texts)), "output of tf_caps")
    else:
        paths, read, others = [path.as_posix()], listing.read_file, []
        texts = listing.ending(map(Path.as_posix, path.parent.iterdir()), SUFFIXES)
    if not paths:
        raise UsageError(f"No pages were found in {name}. Give pictures, a TIFF or a PDF.")
    part = files.on_one_range({"": files.FilePart(paths, read)}, reading)[""]
    beside = text_files.beside(part.names, texts, SUFFIXES)
    if sources.holds_files(path):
        unused = sorted(set(texts).difference(beside.values()))
        left_out += summary.some(unused, "text that is no picture's transcription")
    part.other_files = others
    yield part, {own: functools.partial(_read, file, read) for own, file in beside.items()}


def _read(path: str, read: listing.Read) -> list[Written] | None:
    try:
        content = read(path)
    except (OSError, ValueError) as error:
        logger.warning("Left out %s (%s).", path, getattr(error, "strerror", error))
        return None
    if (lines := read_transcription(path, content)) is None:
        logger.warning("Left out %s, which is neither ALTO nor PAGE.", path)
    return lines


def _by_number(path: str) -> list[tuple[str, int]]:
    """So that page 9 comes before page 10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", path)]
