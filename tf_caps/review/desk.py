"""A book under review: its pages as they are now read, while reading goes on in the background."""

import hashlib
import itertools
import logging
import threading
import time
import unicodedata
from collections.abc import Container
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from tf_caps.documents.book import Book
from tf_caps.models.pages import PageReader
from tf_caps.models.pages.knowledge import READER, Corrections
from tf_caps.models.pages.model import Scribe
from tf_caps.models.pages.offering import Prospect, spot_checks, teaching_order
from tf_caps.models.pages.reading import ReadLine
from tf_caps.models.pages.teaching import Example
from tf_caps.review.readings import Reading, Readings
from tf_caps.runs.names import NAMES, read_names
from tf_caps.runs.run import Run

logger = logging.getLogger(__name__)

_OFFERED, _MOST_HITS = 2, 200


class Summary(NamedTuple):
    """What is held in memory of a page."""

    size: tuple[int, int]
    stamp: str
    texts: list[str]
    are_accepted: list[bool]
    prospects: list[Prospect]


class Desk:
    def __init__(self, run: Run, book: Book) -> None:
        self.run, self.leaves = run, book.leaves
        self.model: PageReader = run.load_model()
        self._corrections, self._readings = Corrections(run.path), Readings(run.path)
        self._summaries: dict[int, Summary] = {}
        self._unreadable: set[int] = set()
        self._versions: dict[str, Any] = {}
        self._lock, self._has_work = threading.Lock(), threading.Event()
        self.refresh()
        threading.Thread(target=self._read_on, daemon=True).start()

    def refresh(self) -> None:
        """Takes up a new reader or new names, whichever process wrote them."""
        with self._lock:
            versions = {name: self._version(name) for name in (READER, NAMES)}
            if versions == self._versions:
                return
            self.model.cluster_names = MappingProxyType(read_names(self.run.path))
            if is_new := versions[READER] != self._versions.get(READER, ""):
                self.model.attach(self.run.path)
            scribe, self._versions = Scribe(self.model), versions
            if is_new:
                examples = self.model.taught.examples if self.model.taught else ()
                found = scribe.font.explain([each.ink for each in examples])
                self._taught_kinds = [each.kinds for each in found]
            knowledge = versions[READER] or sorted(scribe.names.items())
            self._current = scribe, hashlib.sha256(repr(knowledge).encode()).hexdigest()
        self._has_work.set()

    @property
    def scribe(self) -> Scribe:
        return self._current[0]

    def lines(self, page: int) -> list[ReadLine]:
        """Reads the page now, unless that was done already."""
        (scribe, stamp), leaf = self._current, self.leaves[page]
        if (reading := self._readings.get(leaf.digest)) is None:
            if page in self._unreadable or not (picture := leaf.picture()):
                self._unreadable.add(page)
                reading = Reading((1, 1), stamp, [])
            else:
                reading = Reading(picture.size, stamp, scribe.lines(picture, leaf.digest))
                self._readings.put(leaf.digest, reading)
        elif reading.stamp != stamp:
            reading = Reading(reading.size, stamp, scribe.spelt(scribe.ordered(reading.lines)))
            self._readings.put(leaf.digest, reading)
        with self._lock:  # or a slow reading could hide a correction that came meanwhile
            lines = scribe.corrected(reading.lines)
            self._summaries[page] = Summary(
                reading.size,
                stamp,
                [line.spelling.text for line in lines],
                [line.is_accepted for line in lines],
                [
                    Prospect.of(x.place, x.glyphs, x.spelling, scribe.font.novel_misfit)
                    for x in lines
                ],
            )
        return lines

    def title(self, page: int) -> str:
        return PurePosixPath(self.leaves[page].name).name

    def size(self, page: int) -> tuple[int, int]:
        return self._summaries[page].size

    def accept(self, page: int, line: ReadLine, text: str) -> None:
        self._corrections.put(line.place, Example(line.strip.ink, text))
        self.lines(page)

    def typed_text(self) -> str:
        examples = self.model.taught.examples if self.model.taught else ()
        return " ".join([*self._corrections.texts().values(), *(each.text for each in examples)])

    def status(self) -> dict[str, Any]:
        self.refresh()
        summaries = list(self._summaries.values())
        return {
            "pages": len(self.leaves),
            "read": sum(each.stamp == self._current[1] for each in summaries),
            "unreadable": [self.title(page) for page in sorted(self._unreadable)],
            "accepted": sum(sum(each.are_accepted) for each in summaries),
            "hasText": bool(self.scribe.reader or self.scribe.names),
            "stamp": self._current[1],
        }

    def most_instructive(self, skipped: Container[str]) -> list[tuple[int, int]]:
        """The page and the number of the next few lines to correct, among the pages read so far."""
        if not self._summaries:
            self.lines(0)
        places, waiting, accepted = [], [], []
        for page, summary in sorted(self._summaries.items()):
            for number, prospect in enumerate(summary.prospects):
                if summary.are_accepted[number]:
                    accepted.append(prospect)
                elif str(prospect.place) not in skipped:
                    places.append((page, number))
                    waiting.append(prospect)
        taught = [*self._taught_kinds, *(each.kinds for each in accepted)]
        checked = sum(spot_checks(len(self._taught_kinds), (each.place for each in accepted)))
        counts = np.asarray(self.scribe.font.alphabet.counts)
        order = teaching_order(waiting, taught, counts, checked)
        return [places[number] for number in itertools.islice(order, _OFFERED)]

    def search(self, words: str) -> list[dict[str, Any]]:
        wanted = _plain(words)
        hits = (
            {"page": page, "number": number, "title": self.title(page), "text": text}
            for page, summary in sorted(self._summaries.items())
            for number, text in enumerate(summary.texts)
            if wanted and wanted in _plain(text)
        )
        return list(itertools.islice(hits, _MOST_HITS))

    def _version(self, name: str) -> tuple[int, int] | None:
        file = self.run.path / name
        return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None

    def _read_on(self) -> None:
        while self._has_work.wait():
            self._has_work.clear()
            for page in range(len(self.leaves)):
                if page in self._summaries and self._summaries[page].stamp == self._current[1]:
                    continue
                try:
                    self.lines(page)
                except Exception as error:  # one page must not stop the rest
                    logger.warning("Left out %s (%r).", self.leaves[page].name, error)
                    self._unreadable.add(page)
                    self._summaries[page] = Summary((1, 1), self._current[1], [], [], [])
                time.sleep(0.01)  # for the requests that wait


def _plain(text: str) -> str:
    """Without case and accents, so that a keyboard's s finds a long one."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return " ".join("".join(each for each in letters if not unicodedata.combining(each)).split())
