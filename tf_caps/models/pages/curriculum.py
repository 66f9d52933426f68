"""A training learns the alphabet, and then teaches a network which kind stands at each column."""

import numpy as np
import tensorflow as tf

from tf_caps.data.batching import drawn_batches
from tf_caps.documents.book import Book
from tf_caps.models.family import Curriculum
from tf_caps.models.pages.model import PageReader
from tf_caps.models.pages.sampling import sample_of
from tf_caps.models.pages.spotting import Spotting


class KindsInLines(Curriculum):
    milestones = (0,)

    def __init__(self, model: PageReader, book: Book) -> None:
        self.model, self.book = model, book

    def at_milestone(self, step: int) -> None:
        self.model.capsules.learn(sample_of(self.model.config, self.book))
        self.book.memo.clear()

    def batches(self, start: int) -> tf.data.Dataset:
        config, capsules = self.model.config, self.model.capsules
        spotting = Spotting(capsules.font(), capsules.sample())

        def batch(step: int) -> dict[str, np.ndarray]:
            return spotting.batch(config.batch_size, np.random.default_rng([config.seed, step]))

        return drawn_batches(batch, start).prefetch(2)
