"""A transcribed book as a test of `--model=pages`, and of what it is compared with."""

import functools
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tensorflow as tf
from rapidfuzz.distance import Levenshtein

import tf_caps
from tf_caps.data.batching import drawn_batches
from tf_caps.documents.book import Book, Leaf, open_book
from tf_caps.documents.letters import spelt_alike
from tf_caps.evaluation.reading import error_rates
from tf_caps.models.auxiliary import train_helper
from tf_caps.models.pages import PageReader, naming
from tf_caps.models.pages.knowledge import Place, Taught
from tf_caps.models.pages.model import Scribe
from tf_caps.models.pages.network import ROW, LineNetwork
from tf_caps.models.pages.offering import Prospect, teaching_order
from tf_caps.models.pages.reader import Reader
from tf_caps.models.pages.reading import ReadLine, spelt_by_names
from tf_caps.models.pages.teaching import Course, Example, ctc_loss
from tf_caps.models.pages.wear import worn
from tf_caps.models.seeding import seeded
from tf_caps.runs import Run

_TRANSCRIBED_LINES = 40  # of a set of single lines, which stand for two pages
_RESTARTS, _STUCK = 3, 0.1  # a plain network starts again if it misreads so much of its own lines


@dataclass(frozen=True)
class Trial:
    """The scans at `source` are trained on in `folder`, unless that holds a run already."""

    source: Path
    folder: Path
    steps: int | None = None

    @functools.cached_property
    def book(self) -> Book:
        return open_book([str(self.source)])

    @functools.cached_property
    def model(self) -> PageReader:
        if not (self.folder / "report.html").exists():
            settings = {"data": self.source} | ({"steps": self.steps} if self.steps else {})
            tf_caps.train("pages", settings, run_dir=self.folder)
        return Run.open(self.folder).load_model()

    @functools.cached_property
    def ordinary(self) -> list[Leaf]:
        """The pages that hold at least the median of text, from the middle of the book on."""
        leaves = [leaf for leaf in self.book.leaves if leaf.written()]
        lengths = np.array([len(_text(leaf)) for leaf in leaves])
        full = np.flatnonzero(lengths >= np.median(lengths))
        return [leaves[n] for n in np.roll(full, -np.searchsorted(full, len(leaves) // 2 - 1))]

    @functools.cached_property
    def transcribed(self) -> list[Leaf]:
        are_lines = len(self.ordinary[0].written() or ()) == 1
        return self.ordinary[: _TRANSCRIBED_LINES if are_lines else 2]

    @functools.cached_property
    def scored(self) -> list[Leaf]:
        return [x for x in self.book.leaves if x not in self.transcribed and x.written()]

    def examples(self, leaves: Sequence[Leaf]) -> list[Example]:
        return naming.examples_in(self.model, replace(self.book, leaves=leaves))[0]

    def taught(self, examples: Sequence[Example], names: dict[int, str] | None = None) -> Reader:
        model = self.model
        course = Course(model.capsules.font(), examples, names or {})
        return course.reader(model.spotter, model.capsules.sample(), model.config)

    def named(self) -> Reader:
        """From no line of text: each kind has its commonest reading, as a user would name it."""
        course = Course(self.model.capsules.font(), self.examples(self.book.leaves[:24]), {})
        return self.taught([], course.names())

    def offered(self, examples: Sequence[Example]) -> list[Example]:
        """In the order in which `review` offers lines before it has a reader."""
        font, waiting = self.model.capsules.font(), []
        for number, glyphs in enumerate(font.explain([each.ink for each in examples])):
            spelling = spelt_by_names(font, glyphs, {}, False)
            waiting.append(Prospect.of(Place("", 0, number), glyphs, spelling, font.novel_misfit))
        return [examples[n] for n in teaching_order(waiting, [], font.alphabet.counts)]

    def plain(self, examples: Sequence[Example]) -> Reader:
        """The same network from random weights, for as many steps as ours takes in all."""
        readers = {}
        for restart in range(_RESTARTS):
            reader = _plain_reader(self.model, examples, restart)
            spelt = reader.spell([each.ink for each in examples])
            own = (
                Levenshtein.normalized_distance(a.text, b.text)
                for a, b in zip(spelt, examples, strict=True)
            )
            readers[errors := np.mean(list(own))] = reader
            if errors < _STUCK:
                break
        return readers[min(readers)]

    def error_rate(self, reader: Reader, without: Sequence[Leaf] = ()) -> float:
        self.model.taught = Taught(reader)
        scribe = Scribe(self.model)
        read = (
            (scribe.spelt(self.lines(leaf)), leaf) for leaf in self.scored if leaf not in without
        )
        pairs = [(" ".join(x.spelling.text for x in lines), _text(leaf)) for lines, leaf in read]
        return error_rates(pairs)["character_error_rate"]

    def lines(self, leaf: Leaf) -> list[ReadLine]:
        if leaf.name not in self.book.memo:
            self.book.memo[leaf.name] = Scribe(self.model).lines(leaf.opener())
        return self.book.memo[leaf.name]

    def by_tesseract(self, languages: Sequence[str]) -> tuple[str, float]:
        """Its model that reads the transcribed pages best, and that model's error rate."""

        def rate(language: str, leaves: Sequence[Leaf]) -> float:
            pairs = [(tesseract(leaf, language)[0], _text(leaf)) for leaf in leaves]
            return error_rates(pairs)["character_error_rate"]

        best = min(languages, key=lambda each: rate(each, self.transcribed))
        return best, rate(best, self.scored)


def tesseract(leaf: Leaf, language: str) -> tuple[str, float]:
    """Its text and its seconds. One thread is its fastest."""
    with tempfile.TemporaryDirectory() as folder:
        leaf.opener().save(file := Path(folder) / "page.bmp")
        mode = "7" if len(leaf.written() or ()) == 1 else "3"
        options = ["-l", language, "--psm", mode]
        command = ["env", "OMP_THREAD_LIMIT=1", "tesseract", str(file), "-", *options]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True)
    return done.stdout.decode(), time.perf_counter() - start


def _text(leaf: Leaf) -> str:
    return " ".join(line.text for line in leaf.written() or ())


def _plain_reader(model: PageReader, examples: Sequence[Example], seed: int) -> Reader:
    config, texts = model.config, spelt_alike([each.text for each in examples])
    letters = " " + "".join(sorted(set("".join(texts)) - {" "}))
    width = max(each.ink.shape[1] for each in examples)
    count = max(round(config.batch_size * ROW / width), 2)
    inks = np.array([np.pad(x.ink, [(0, 0), (0, width - x.ink.shape[1])]) for x in examples])
    labels = np.zeros((len(texts), max(map(len, texts))), "int32")
    for row, text in zip(labels, texts, strict=True):
        row[: len(text)] = [letters.index(each) + 1 for each in text]

    def batch(step: int) -> dict[str, np.ndarray]:
        random = np.random.default_rng([seed, step])
        rows = random.integers(len(inks), size=count)
        return {"ink": worn(inks[rows], random), "labels": labels[rows]}

    def loss(ink: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        return ctc_loss(labels, network(ink, training=True))

    with seeded(seed):
        network = LineNetwork(len(letters) + 1)
        batches = (
            drawn_batches(batch, 0).map(lambda each: (each["ink"], each["labels"])).prefetch(2)
        )
        steps = config.steps + config.reader_steps
        train_helper("The plain network", network, loss, batches, steps, 3e-3, 0.02)
    return Reader(network, letters, False)
