"""`--model=pages`."""

from pathlib import Path

import tensorflow as tf

from tf_caps.documents.book import Book, open_book
from tf_caps.documents.strips import HEIGHT
from tf_caps.models.family import Curriculum, Family, Metrics, Serving, Sorter
from tf_caps.models.pages import evaluation, naming, prediction, sampling
from tf_caps.models.pages.config import PRESETS, PagesConfig
from tf_caps.models.pages.curriculum import KindsInLines
from tf_caps.models.pages.model import PageReader
from tf_caps.models.pages.report import report
from tf_caps.report import Report


class PagesFamily(Family[PagesConfig, Book, PageReader], Sorter):
    """A book has no splits, as training reads no text and `evaluate` knows what `name` read."""

    presets = PRESETS
    model_type = PageReader
    predict = staticmethod(prediction.predict)
    names_table = staticmethod(naming.names_table)

    def load_data(self, config: PagesConfig, skip_unreadable: bool = False) -> Book:
        return open_book([config.data], config.reading)

    def resolve(self, config: PagesConfig, data: Book) -> PagesConfig:
        return sampling.resolved(config, data)

    def curriculum(self, model: PageReader, data: Book) -> Curriculum:
        return KindsInLines(model, data)

    def teach(self, model: PageReader, run: Path, book: Book | None, keeps_names: bool) -> None:
        naming.teach(model, run, book, keeps_names)

    def evaluate(self, model: PageReader, data: Book, split: str) -> Metrics:
        return evaluation.scores(model, data)

    def report(self, model: PageReader, data: Book, split: str, metrics: Metrics) -> Report:
        return report(model, data, metrics)

    def serving(self, model: PageReader) -> Serving:
        network, shape = model.required_reader().network, (HEIGHT, HEIGHT, 1)
        inputs = {"images": tf.TensorSpec((None, *shape), tf.float32, name="images")}
        return Serving(inputs, model.call, None, shape, any_size=True, weights=network)
