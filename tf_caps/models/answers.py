"""A model's answers for whole splits: as arrays for Python, and as the table of `predict`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tf_caps.data import Split
from tf_caps.data.images.loading import converted
from tf_caps.models.clusters import names_of, parts_of
from tf_caps.models.inference import Arrays, joined

#: The outputs that `cluster_table` reads.
TABULATED = ("cluster", "log_likelihood", "presence", "confidence", "novelty", "embedding")


class SortsArrays:
    """`images` is an array of them, in any form that `data` takes, or a list of any sizes."""

    config: Any
    conversion: Any

    def cluster(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n]"""
        return self._of(images, ["cluster"])["cluster"]

    def embed(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n,D]: the encoder's features, which lie close for pictures that are alike."""
        return self._of(images, ["embedding"])["embedding"]

    def explain(self, images: Iterable[ArrayLike]) -> Arrays:
        """The model's outputs with a row for each picture, with its "name" and "embedding"."""
        return _named(self, self._of(images, None))

    def answer_batches(self, images: Split, names: Sequence[str] | None = None) -> Iterator[Arrays]:
        """The outputs of these `names`, or all, for images that went through `conversion`."""
        raise NotImplementedError

    def answers(self, images: Split, names: Sequence[str] | None = None) -> Arrays:
        return joined(list(self.answer_batches(images, names)))

    def _of(self, images: Iterable[ArrayLike], names: Sequence[str] | None) -> Arrays:
        if parts := parts_of(self.config, images):
            return self.answers(converted(parts, self.conversion, False), names)
        blank = Split.from_arrays(np.zeros((1, *self.config.shape), "uint8"))
        return {name: rows[:0] for name, rows in self.answers(blank, names).items()}


def with_files(inputs: Split, batches: Iterable[Arrays]) -> Iterator[Arrays]:
    """Adds to consecutive `batches` of outputs the "file" of each row."""
    files = iter(inputs.names)
    for outputs in batches:
        yield outputs | {"file": np.fromiter(files, object, len(next(iter(outputs.values()))))}


def table(outputs: Arrays, names: Sequence[str]) -> pd.DataFrame:
    """An output with a second axis becomes the columns NAME_0, NAME_1, ..."""
    columns: dict[str, Any] = {}
    for name in names:
        if outputs[name].ndim == 1 or name == "embedding":
            columns[name] = list(outputs[name])
        else:
            columns |= {f"{name}_{number}": each for number, each in enumerate(outputs[name].T)}
    return pd.DataFrame(columns)


def cluster_table(model: SortsArrays, outputs: Arrays, embeds: bool) -> pd.DataFrame:
    """A "cluster" of -1 becomes an empty cell."""
    columns = ["file", "cluster", "log_likelihood", "presence", "name", "confidence", "novelty"]
    found = table(_named(model, outputs), columns + ["embedding"] * embeds)
    return found.assign(cluster=found["cluster"].astype("Int64").mask(found["cluster"] < 0))


def _named(model: SortsArrays, outputs: Arrays) -> Arrays:
    return outputs | {"name": np.array((*names_of(model), ""), object)[outputs["cluster"]]}
