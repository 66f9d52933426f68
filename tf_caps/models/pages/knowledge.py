"""What a person has told a run since its training, and the reader that came of it."""

import io
import logging
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tf_caps.documents.strips import HEIGHT
from tf_caps.documents.transcriptions import read_transcription
from tf_caps.errors import UsageError
from tf_caps.layers.names import named_weights
from tf_caps.models.pages.network import LineNetwork
from tf_caps.models.pages.reader import Reader
from tf_caps.models.pages.teaching import Example
from tf_caps.replacing import write_atomically
from tf_caps.report.drawing import as_png

logger = logging.getLogger(__name__)

READER, CORRECTIONS = "reader.npz", "corrections"
#: The name of a kind that stands for no letter.
NOT_TEXT = "(not text)"
_TEXT = ".gt.txt"
_CORRECTION = re.compile(r"([0-9a-f]{16})-(-?\d+)-(-?\d+)")


@dataclass(frozen=True)
class Taught:
    """The file `READER`.

    Attributes:
        examples: the lines of the transcriptions, without the corrections.
        digests: of the pictures that those came from.
        suggested: the names that the examples gave to kinds.
        typed: the names that a person had given.
        checked: [n,2], the errors and the length of each line that a like reader was not taught.
    """

    reader: Reader
    examples: Sequence[Example] = ()
    digests: Sequence[str] = ()
    suggested: Mapping[int, str] = field(default_factory=dict)
    typed: Mapping[int, str] = field(default_factory=dict)
    checked: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))

    def save(self, folder: Path) -> None:
        inks = [np.zeros((HEIGHT, 0)), *(each.ink for each in self.examples)]
        arrays = {
            "letters": self.reader.letters,
            "right_to_left": self.reader.right_to_left,
            "ink": np.rint(255 * np.hstack(inks)).astype("uint8"),
            "ends": np.cumsum([ink.shape[1] for ink in inks])[1:],
            "texts": np.array([each.text for each in self.examples], str),
            "checked": self.checked,
            "digests": np.array(self.digests, str),
            "suggested": np.array(list(self.suggested.items()), str),
            "typed": np.array(list(self.typed.items()), str),
        }
        arrays |= {f"weight.{n}": x.numpy() for n, x in named_weights(self.reader.network).items()}
        np.savez_compressed(file := io.BytesIO(), **arrays)
        write_atomically(folder / READER, file.getvalue())

    @classmethod
    def load(cls, folder: Path) -> "Taught | None":
        if not (folder / READER).is_file():
            return None
        try:
            with np.load(folder / READER) as stored:
                letters = str(stored["letters"])
                network = LineNetwork(len(letters) + 1, name="reader")
                for name, weight in named_weights(network).items():
                    weight.assign(stored[f"weight.{name}"])
                inks = np.split(stored["ink"] / np.float32(255), stored["ends"], 1)
                return cls(
                    Reader(network, letters, bool(stored["right_to_left"])),
                    list(map(Example, inks, stored["texts"].tolist())),
                    stored["digests"].tolist(),
                    {int(kind): name for kind, name in stored["suggested"].tolist()},
                    {int(kind): name for kind, name in stored["typed"].tolist()},
                    stored["checked"],
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UsageError(
                f"{folder / READER} is damaged. Delete it, and run `name` again."
            ) from error


class Place(NamedTuple):
    """A line, by its page's `digest` and the x and y of its middle."""

    digest: str
    x: int
    y: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


class Corrections:
    """The lines that a person has accepted: in a folder, each one's strip and its `.gt.txt`."""

    def __init__(self, run: Path) -> None:
        self._folder = run / CORRECTIONS

    def texts(self, digest: str = "") -> dict[Place, str]:
        """Of one page, or of all. An empty text says that the line is no text."""
        found = {}
        for file in sorted(self._folder.glob(f"{digest}*{_TEXT}")):
            if match := _CORRECTION.fullmatch(file.name.removesuffix(_TEXT)):
                lines = read_transcription(str(file), file.read_bytes()) or []
                found[Place(match[1], int(match[2]), int(match[3]))] = " ".join(
                    x.text for x in lines
                )
        return found

    def examples(self) -> dict[Place, Example]:
        examples = {}
        for place, text in self.texts().items():
            try:
                with Image.open(self._folder / f"{place}.png") as picture:
                    ink = 1 - np.asarray(picture.convert("L"), "float32") / 255
            except OSError:
                ink = np.zeros((0, 0), "float32")
            if len(ink) != HEIGHT:
                logger.warning(
                    "Left out the correction %s, whose picture is lost or changed.", place
                )
            elif text:
                examples[place] = Example(ink, text)
        return examples

    def put(self, place: Place, example: Example) -> None:
        """Both files are on the disk when it returns."""
        picture = Image.fromarray(np.rint(255 - 255 * example.ink).astype("uint8"))
        write_atomically(self._folder / f"{place}.png", as_png(picture))
        write_atomically(self._folder / f"{place}{_TEXT}", example.text + "\n")
