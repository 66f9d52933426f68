"""Trains a reader from transcribed lines, from the names of kinds, or from both."""

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.data.batching import drawn_batches
from tf_caps.documents import alignment, direction
from tf_caps.documents.alignment import GAP
from tf_caps.documents.letters import signs, spelt_alike
from tf_caps.errors import UsageError
from tf_caps.models.auxiliary import train_helper
from tf_caps.models.pages import lessons
from tf_caps.models.pages.capsules import Font
from tf_caps.models.pages.config import PagesConfig
from tf_caps.models.pages.lessons import Aligned, Shelf
from tf_caps.models.pages.network import ROW, STRIDE, LineNetwork
from tf_caps.models.pages.reader import Reader
from tf_caps.models.pages.spotting import output_of
from tf_caps.models.seeding import seeded

_RATE, _DECAY = 3e-3, 0.02
_RARE = 5  # a letter that the transcriptions show less often is also taught from the names
# Words spelt from the names weigh as much as so many transcribed letters.
_NAMED_WEIGHT = 150
_RARE_SHARE, _CAPITALS_SHARE = 0.15, 0.08
_AGREEING = 0.7  # of a kind's glyphs must show its name, or no word is spelt with it


class Example(NamedTuple):
    """A strip's `ink` [HEIGHT,W], and its `text` as it was typed."""

    ink: np.ndarray
    text: str


class Course:
    """What `examples` and the `typed` names of kinds say about a book.

    Attributes:
        votes: how often the examples show each kind as which letters.
    """

    def __init__(self, font: Font, examples: Sequence[Example], typed: Mapping[int, str]) -> None:
        texts = spelt_alike([*(each.text for each in examples), *typed.values()])
        self.right_to_left = direction.runs_right_to_left(texts)
        texts = [direction.swept(text, self.right_to_left) for text in texts]
        self._font, self._typed = font, dict(zip(typed, texts[len(examples) :], strict=True))
        lines = self._seen([each.ink for each in examples])
        kinds = [line.kinds for line in lines]
        shown = alignment.aligned(kinds, list(map(signs, texts[: len(examples)])))
        self.votes = alignment.votes(kinds, shown)
        self._lines = [
            line._replace(shows=alignment.completed(shows, text))
            for line, shows, text in zip(lines, shown, texts, strict=False)
        ]

    def names(self) -> dict[int, str]:
        """Of the kinds that the examples show, as they are typed. It is empty for a scrap."""
        best = {kind: own.most_common(1)[0][0].strip() for kind, own in self.votes.items()}
        return {
            kind: direction.swept(best[kind], self.right_to_left) for kind in best if kind != GAP
        }

    def reader(
        self,
        spotter: LineNetwork,
        sample: Sequence[np.ndarray],
        config: PagesConfig,
        on_step: Callable[[float], None] | None = None,
    ) -> Reader:
        """It starts from the `spotter` of kinds. `on_step` is told the share that is done."""
        shelves = self._shelves(sample, config.seed)
        texts = (piece.text for shelf in shelves for piece in shelf.pieces)
        letters = " " + "".join(sorted(set("".join(texts)) - {" "}))
        outputs = {letter: output for output, letter in enumerate(letters, 1)}
        way = -1 if self.right_to_left else 1

        def batch(step: int) -> dict[str, np.ndarray]:
            if on_step:
                on_step(min(step / config.reader_steps, 1))
            random = np.random.default_rng([config.seed, step])
            rows, texts = lessons.set_rows(shelves, config.batch_size, random)
            labels = np.zeros((len(rows), ROW // STRIDE), "int32")
            for row, text in zip(labels, texts, strict=True):
                row[: len(text)] = [outputs[letter] for letter in text[::way]]
            return {"ink": rows[..., ::way], "labels": labels}

        with seeded(config.seed):
            network = self._started(spotter, letters)
            batches = drawn_batches(batch, 0).map(lambda each: (each["ink"], each["labels"]))
            loss = lambda ink, labels: ctc_loss(labels, network(ink, training=True))  # noqa: E731
            steps = config.reader_steps
            train_helper(
                "Teaching the reader", network, loss, batches.prefetch(2), steps, _RATE, _DECAY
            )
        return Reader(network, letters, self.right_to_left)

    def _seen(self, inks: Sequence[np.ndarray]) -> list[Aligned]:
        lines = []
        for ink, found in zip(inks, self._font.explain(inks), strict=True):
            kinds, columns = self._font.with_gaps(found)
            if self.right_to_left:
                ink, kinds, columns = ink[:, ::-1], kinds[::-1], ink.shape[1] - 1 - columns[::-1]
            lines.append(Aligned(ink, kinds, columns, ()))
        return lines

    def _shelves(self, sample: Sequence[np.ndarray], seed: int) -> dict[Shelf, float]:
        """Words of the examples, of the `sample` as the names spell them, and of capitals."""
        best = {kind: own.most_common(1)[0] for kind, own in self.votes.items()}
        names = {k: name for k, (name, n) in best.items() if n > _AGREEING * self.votes[k].total()}
        names |= self._typed | {GAP: " "}
        named = [x._replace(shows=[names.get(k, "") for k in x.kinds]) for x in self._seen(sample)]
        real, spelt = (
            [p for x in own for p in lessons.pieces_of(x)] for own in (self._lines, named)
        )
        spelt = [piece for piece in spelt if piece.kinds <= names.keys()]
        counts = collections.Counter("".join(piece.text for piece in real))
        wanted = {k for k, name in self._typed.items() if any(counts[c] < _RARE for c in name)}
        rare = [piece for piece in spelt if piece.kinds & wanted]
        random = np.random.default_rng(seed)
        capitals = lessons.capital_words([*self._lines, *named], self._font, random)
        total = counts.total() + _NAMED_WEIGHT
        weights = (counts.total(), _NAMED_WEIGHT, _RARE_SHARE * total, _CAPITALS_SHARE * total)
        stock = zip((real, spelt, rare, capitals), weights, strict=True)
        if not (
            shelves := {Shelf(pieces): weight for pieces, weight in stock if pieces and weight}
        ):
            raise UsageError(
                "There is nothing to learn from: no transcribed line, and no word whose kinds all "
                "have names. Give transcribed pages, or name more kinds in names.csv."
            )
        return shelves

    def _started(self, spotter: LineNetwork, letters: str) -> LineNetwork:
        """Each letter's output starts from that of its commonest kind."""
        network = LineNetwork(len(letters) + 1, name="reader")
        *trunk, kernel, bias = spotter.get_weights()
        claims = collections.defaultdict[str, collections.Counter[int]](collections.Counter)
        for kind, own in self.votes.items():
            for shown, count in own.items():
                claims[shown][kind] += count
        for kind, name in self._typed.items():
            claims[name][kind] += int(self._font.alphabet.counts[kind])
        claims[" "] = collections.Counter([GAP])
        sources = np.array(
            [output_of(max(claims[c], key=claims[c].__getitem__, default=-2)) for c in letters]
        )
        is_new = np.append(False, sources == 0)
        sources = np.append(0, sources)
        network.set_weights(
            [*trunk, kernel[:, sources] * ~is_new, np.where(is_new, -2, bias[sources])]
        )
        return network


def ctc_loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """For `labels` [B,n], which are padded with 0, and `logits` [B,frames,outputs]."""
    frames = tf.fill(tf.shape(logits)[:1], tf.shape(logits)[1])
    sparse = tf.sparse.from_dense(labels)
    return tf.reduce_mean(tf.nn.ctc_loss(sparse, logits, None, frames, False, blank_index=0))
