"""`name`: matches transcriptions to their lines, names the kinds and trains the reader."""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from rapidfuzz.distance import Levenshtein
from tqdm import tqdm

from tf_caps.data.listing import composed
from tf_caps.documents import direction, pairing
from tf_caps.documents.book import Book
from tf_caps.documents.transcriptions import Written
from tf_caps.errors import UsageError
from tf_caps.models.pages.knowledge import NOT_TEXT, Corrections, Taught
from tf_caps.models.pages.lines import FoundLine, lines_of
from tf_caps.models.pages.model import PageReader, as_letters
from tf_caps.models.pages.offering import spot_checks
from tf_caps.models.pages.teaching import Course, Example

logger = logging.getLogger(__name__)

_FEWEST_CHECKS = 3
_TRIAL = 0.5  # of the steps, for the reader that is only checked


def examples_in(model: PageReader, book: Book) -> tuple[list[Example], list[str]]:
    """The transcribed lines that could be matched, and the digests of their pictures."""
    transcribed = [(leaf, lines) for leaf in book.leaves if (lines := leaf.written())]
    if not transcribed:
        raise UsageError(
            f"No picture in {book.name} has a transcription. Put NAME.gt.txt, or NAME.xml in ALTO "
            "or PAGE, beside NAME.png."
        )
    leftward = direction.runs_right_to_left(x.text for _, lines in transcribed for x in lines)
    font, way = model.capsules.font(), -1 if leftward else 1
    found: list[list[FoundLine]] = []
    pages: list[pairing.Page] = []
    texts: list[list[Written]] = []
    for leaf, written in tqdm(transcribed, "Finding lines", leave=False, disable=None):
        picture = leaf.picture() or Image.new("L", (1, 1))
        found.append(lines_of(picture, font, model.config, leftward))
        seen = []
        for strip, glyphs in found[-1]:
            kinds, columns = font.with_gaps(glyphs)
            seen.append(
                pairing.Seen(kinds[::way], way * columns[::way], strip.middle / picture.size)
            )
        texts.append(pairing.as_found(seen, written, way))
        pages.append(
            (seen, [x._replace(text=direction.swept(x.text, leftward)) for x in texts[-1]])
        )
    examples, digests, lost = [], [], []
    every = zip(transcribed, texts, found, pairing.paired(pages), strict=True)
    for (leaf, _), written, own, pairs in every:
        examples += [Example(own[a].strip.ink, written[b].text) for a, b in pairs.items()]
        digests += [leaf.digest] * bool(pairs)
        lost += [(leaf.name, x.text) for n, x in enumerate(written) if n not in pairs.values()]
    if not examples:
        raise UsageError(
            f"No line of {book.name} matches its transcription. Check that each text lies beside "
            "its own picture, with a line for each printed line, and that the type is this book's."
        )
    logger.info("Matched %d of %d transcribed lines.", len(examples), len(examples) + len(lost))
    if lost:
        name, text = max(lost, key=lambda pair: len(pair[1]))
        logger.warning(
            "Left out %d line(s) that match none, such as %r of %s.", len(lost), text, name
        )
    return examples, digests


def teach(
    model: PageReader,
    run: Path,
    book: Book | None = None,
    keeps_names: bool = True,
    on_step: Callable[[float], None] | None = None,
) -> None:
    """From the `book`, or else the run's former examples, and from its corrections and names.

    With `on_step`, which is told the share that is done, it first estimates its errors.
    """
    examples: Sequence[Example] = model.taught.examples if model.taught else []
    digests: Sequence[str] = model.taught.digests if model.taught else []
    if book:
        examples, digests = examples_in(model, book)
    typed, capsules = model.typed_names(), model.capsules
    corrected, checked = Corrections(run).examples(), np.zeros((0, 2), int)
    every = [*examples, *corrected.values()]
    is_check = spot_checks(len(examples), corrected)
    tell, start = on_step or (lambda _: None), 0.0
    if on_step and _FEWEST_CHECKS <= sum(is_check) < len(every):
        start = _TRIAL / (1 + _TRIAL)
        checked = _checked(model, every, is_check, lambda share: tell(start * share))
    course = Course(capsules.font(), every, as_letters(typed))
    reader = course.reader(
        model.spotter,
        capsules.sample(),
        model.config,
        lambda share: tell(start + (1 - start) * share),
    )
    suggested = {kind: name or NOT_TEXT for kind, name in course.names().items()}
    if keeps_names:  # or else those that were suggested before would seem to have been typed
        suggested |= {kind: name for kind, name in model.cluster_names.items() if name}
    suggested = {kind: name for kind, name in suggested.items() if kind not in typed}
    (taught := Taught(reader, examples, digests, suggested, typed, checked)).save(run)
    model.taught, model.cluster_names = taught, typed


def _checked(
    model: PageReader,
    examples: Sequence[Example],
    is_check: Sequence[bool],
    on_step: Callable[[float], None],
) -> np.ndarray:
    """The errors and the length [n,2] of the checks, for a reader of the other examples."""
    checks = list(itertools.compress(examples, is_check))
    others = list(itertools.compress(examples, np.logical_not(is_check)))
    config = replace(model.config, reader_ratio=_TRIAL * model.config.reader_ratio)
    course = Course(model.capsules.font(), others, as_letters(model.typed_names()))
    reader = course.reader(model.spotter, model.capsules.sample(), config, on_step)
    spelt = reader.spell([each.ink for each in checks])
    pairs = ((composed(a.text), composed(b.text)) for a, b in zip(spelt, checks, strict=True))
    return np.array([(Levenshtein.distance(ours, true), len(true)) for ours, true in pairs])


def names_table(model: PageReader) -> pd.DataFrame:
    counts, names = model.capsules.font().alphabet.counts, model.names()
    kinds = range(len(counts))
    return pd.DataFrame(
        {"cluster": kinds, "name": [names.get(k, "") for k in kinds], "count": counts}
    )
