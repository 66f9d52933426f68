"""Image sets from the catalog of tensorflow-datasets, which is slow to import."""

import contextlib
import functools
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download import downloader

from tf_caps.data.images import formats
from tf_caps.data.images.parts import SAMPLE, Opener, Part, digests_of
from tf_caps.data.pixel_file import CHUNK
from tf_caps.data.split import SPLIT_NAMES
from tf_caps.errors import UsageError

_RETRIES = 3
_SECONDS = (10, 120)  # to connect, and between two pieces of an answer


class _CatalogPart(Part):
    def __init__(self, name: str, builder: Any, split: str, image: str) -> None:
        self._builder, self._split, self._image = builder, split, image
        count, features = builder.info.splits[split].num_examples, builder.info.features
        self.names = [f"{name}:{split}[{i}]" for i in range(count)]
        self.digests = digests_of(map(str.encode, self.names))
        if label := _find_feature(builder.info, tfds.features.ClassLabel, "label"):
            codes = np.fromiter(self.column(label), np.int64)
            if (codes >= 0).all():  # tfds writes -1 where a data set withholds its labels
                self.labels = np.array(features[label].names, object)[codes]

    def openers(self, enough: int | None = None) -> Iterator[Opener]:
        return (functools.partial(formats.decode, file) for file in self.column(self._image))

    def sample(self, enough: int | None = None, count: int = SAMPLE) -> Iterable[Opener]:
        return itertools.islice(self.openers(), count)  # tfds stores its examples shuffled

    def column(self, key: str) -> Iterator[Any]:
        return (value for batch in self.batches(key) for value in batch.numpy())

    def batches(self, key: str) -> Iterator[Any]:
        """Of one feature, always in the same order."""
        # TensorFlow decodes JPEG a little differently, so images are left to Pillow.
        encoded = {key: tfds.decode.SkipDecoding()} if key == self._image else None
        examples = self._builder.as_dataset(
            split=self._split,
            decoders=tfds.decode.PartialDecoding({key}, decoders=encoded),
            read_config=tfds.ReadConfig(try_autocache=False),
        )
        return (batch[key] for batch in examples.batch(CHUNK))


def names() -> list[str]:
    """The names that tensorflow-datasets knows without a network."""
    return tfds.list_builders(with_community_datasets=False)


def read(name: str, offline_choices: str) -> dict[str, Part]:
    """The parts of the data set `name`, downloaded if need be. Empty if there is no such set."""
    builder = _open(name)
    if builder is None:
        return {}
    image = _find_feature(builder.info, tfds.features.Image, "image")
    if image is None:
        raise UsageError(f"{name} in tensorflow-datasets is not a set of images. Choose another.")
    _prepare(name, builder, offline_choices)
    splits = filter(builder.info.splits.__contains__, SPLIT_NAMES)
    return {split: _CatalogPart(name, builder, split, image) for split in splits}


def attributes(part: Part) -> pd.DataFrame:
    """Those of a part of a set such as `celeb_a`, as int8 columns in the order of their names."""
    assert isinstance(part, _CatalogPart)
    tables = (pd.DataFrame(tfds.as_numpy(batch)) for batch in part.batches("attributes"))
    return pd.concat(tables).sort_index(axis=1).astype(np.int8)


def _open(name: str) -> Any:
    """The builder of the data set, or None if there is no such set."""
    try:
        return tfds.builder(name, data_dir=os.environ.get("TFDS_DATA_DIR"))
    except tfds.core.DatasetNotFoundError:
        return None
    except Exception as error:  # builders are arbitrary code
        raise UsageError(
            f"tensorflow-datasets cannot open {name}: {_brief(error)}. "
            "Check the configuration and version in its catalog."
        ) from error


def _prepare(name: str, builder: Any, offline_choices: str) -> None:
    # By itself tfds retries for minutes and never times out, and it has no setting for either.
    opening = functools.partial(downloader._open_url, timeout=_SECONDS)
    try:
        with (
            mock.patch.multiple(downloader, MAX_RETRIES=_RETRIES, _open_url=opening),
            contextlib.redirect_stdout(sys.stderr),  # stdout is kept for results
        ):
            if not builder.is_prepared():
                builder.download_and_prepare()
    except Exception as error:
        raise UsageError(
            f"Could not download {name}: {_brief(error)}.\n"
            f"Without a network you can use {offline_choices}."
        ) from error


def _find_feature(info: Any, kind: type, usual_key: str) -> str | None:
    """The key of the feature of this kind, preferring the one that the data set points to."""
    features = dict(info.features.items()) if hasattr(info.features, "items") else {}
    pointed = [key for key in info.supervised_keys or () if isinstance(key, str)]
    keys = [*pointed, usual_key, *sorted(features)]
    return next((key for key in keys if isinstance(features.get(key), kind)), None)


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
