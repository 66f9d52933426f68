"""The reader of a book, as its users meet it."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from PIL import Image

from tf_caps.documents import direction, layout, strips
from tf_caps.documents.letters import tidied
from tf_caps.documents.text import PageText
from tf_caps.errors import UsageError
from tf_caps.figure.isolation import as_floats
from tf_caps.models import clusters
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.fit_data import FitData
from tf_caps.models.pages import reading
from tf_caps.models.pages.capsules import BookCapsules, Font
from tf_caps.models.pages.config import PagesConfig
from tf_caps.models.pages.knowledge import NOT_TEXT, Corrections, Place, Taught
from tf_caps.models.pages.lines import lines_of
from tf_caps.models.pages.network import ROW, STRIDE, LineNetwork
from tf_caps.models.pages.reader import Reader
from tf_caps.models.pages.reading import ReadLine
from tf_caps.models.pages.spotting import Spotting, output_of, spotting_loss

logger = logging.getLogger(__name__)

_FITTED_ON = 1000


class Scribe:
    """Reads pages with what a model knew when this was made."""

    def __init__(self, model: "PageReader") -> None:
        self.config, self.font = model.config, model.capsules.font()
        self.reader = model.taught.reader if model.taught else None
        self.names, self._corrections = model.letters_of_kinds(), model.corrections
        by_names = direction.runs_right_to_left(self.names.values())
        self.right_to_left = self.reader.right_to_left if self.reader else by_names

    def require_letters(self) -> None:
        if not (self.reader or self.names):
            raise UsageError(
                "This run knows its shapes, but not yet their letters. Run `review`, or give "
                "`name` two transcribed pages, or fill in the column `name` in its names.csv."
            )

    def lines(self, picture: Image.Image, digest: str = "") -> list[ReadLine]:
        found = lines_of(picture, self.font, self.config, self.right_to_left)
        places = (each.strip.middle[len(each.strip.middle) // 2] for each in found)
        lines = [
            ReadLine(Place(digest, *place.astype(int).tolist()), *each, reading.NOTHING)
            for place, each in zip(places, found, strict=True)
        ]
        return self.spelt(lines)

    def ordered(self, lines: list[ReadLine]) -> list[ReadLine]:
        return [lines[n] for n in layout.ordered([x.strip for x in lines], self.right_to_left)]

    def spelt(self, lines: list[ReadLine]) -> list[ReadLine]:
        """The `lines`, read anew."""
        if self.reader:
            spellings = self.reader.spell([line.strip.ink for line in lines])
        else:
            given = self.names, self.right_to_left
            spellings = [reading.spelt_by_names(self.font, line.glyphs, *given) for line in lines]
        return [ReadLine(*line[:3], own) for line, own in zip(lines, spellings, strict=True)]

    def corrected(self, lines: list[ReadLine]) -> list[ReadLine]:
        """The `lines` of one page, of which those that a person has accepted get their text."""
        if not (self._corrections and lines and lines[0].place.digest):
            return lines
        return reading.with_corrections(lines, self._corrections.texts(lines[0].place.digest))

    def page_text(self, name: str, size: tuple[int, int], lines: list[ReadLine]) -> PageText:
        written = [line.text_line() for line in lines if line.spelling.text.strip()]
        return PageText(name, size, written, self.right_to_left)


@keras.saving.register_keras_serializable("tf_caps")
class PageReader(ConfiguredModel[PagesConfig]):
    """A book's alphabet, a network that spots its kinds, and the reader that `name` made of that.

    Calling it on pictures of lines [B,h,w,C] gives their "text" and "confidence" [B]. `read` takes
    whole pages. `fit` takes pictures of lines, and learns the alphabet and the spotter.
    """

    config_type = PagesConfig
    model_name = "pages"
    #: From the run that the model was loaded from.
    taught: Taught | None = None
    corrections: Corrections | None = None

    def __init__(self, config: PagesConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.capsules = BookCapsules(config, name="capsules")
        self.spotter = LineNetwork(int(output_of(config.num_clusters)), name="spotter")
        self.built = True

    @property
    def takes_bytes(self) -> bool:
        return True

    def attach(self, run: Path) -> None:
        self.taught, self.corrections = Taught.load(run), Corrections(run)
        if unknown := self.cluster_names.keys() - range(len(self.capsules.font().alphabet)):
            raise UsageError(f"names.csv names kind {min(unknown)}, which this run lacks. Mend it.")

    def typed_names(self) -> dict[int, str]:
        """Those names in names.csv that a person gave."""
        suggested = self.taught.suggested if self.taught else {}
        return {
            k: name for k, name in self.cluster_names.items() if name and name != suggested.get(k)
        }

    def names(self) -> dict[int, str]:
        """Of the kinds that have one, whether a person or a transcription gave it."""
        return dict(self.taught.suggested if self.taught else {}) | self.typed_names()

    def letters_of_kinds(self) -> dict[int, str]:
        return as_letters(self.names())

    def required_reader(self) -> Reader:
        if not self.taught:
            raise UsageError("This run has no reader yet. Run `name` on it first.")
        return self.taught.reader

    def call(self, images: tf.Tensor) -> Tensors:
        reader = self.required_reader()
        outputs = {"text": tf.TensorSpec([], tf.string), "confidence": tf.TensorSpec([])}
        return tf.map_fn(
            lambda picture: reader.of_picture(picture, self.config),
            as_floats(images),
            fn_output_signature=outputs,
        )

    def read(self, images: Iterable[ArrayLike]) -> list[PageText]:
        """The text of each page or line [h,w] or [h,w,C]: uint8, or floats in [0, 1]."""
        scribe, pages = Scribe(self), []
        scribe.require_letters()
        for part in clusters.parts_of(self.config, images):
            for name, opener in zip(part.names, part.openers(), strict=True):
                picture = opener()
                pages.append(scribe.page_text(name, picture.size, scribe.lines(picture)))
        return pages

    def term_weights(self) -> dict[str, float]:
        return {"spotting": 1.0}

    def unweighted_terms(self, batch: Tensors, training: bool) -> Terms:
        return {
            "spotting": spotting_loss(
                batch["outputs"], self.spotter(batch["ink"], training=training)
            )
        }

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        self.capsules.learn(self._strips(x.sample(_FITTED_ON)[0]))
        self.train_function = self.test_function = None  # they hold the former alphabet
        return []

    def prepared(self, data: Any) -> Tensors:
        font = self._font()

        def batch(images: np.ndarray, seed: np.ndarray) -> list[np.ndarray]:
            spotting = Spotting(font, self._strips(images))
            return list(spotting.batch(len(images), np.random.default_rng(seed)).values())

        given = [super().prepared(data), self.optimizer.iterations]
        ink, outputs = tf.numpy_function(batch, given, [tf.float32, tf.int32])
        return {
            "ink": tf.ensure_shape(ink, [None, strips.HEIGHT, ROW]),
            "outputs": tf.ensure_shape(outputs, [None, ROW // STRIDE]),
        }

    def _font(self) -> Font:
        with tf.init_scope():
            return self.capsules.font()

    def _strips(self, images: np.ndarray) -> list[np.ndarray]:
        sizes = self.config.x_height, self.config.slant or 0.0
        return [strips.line_strip(each, *sizes).numpy() for each in as_floats(images)]


def as_letters(names: Mapping[int, str]) -> dict[int, str]:
    return {kind: "" if name == NOT_TEXT else tidied(name) for kind, name in names.items()}
