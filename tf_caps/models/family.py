"""What the training loop, the command line and the exporter ask of a family of models."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import pandas as pd
import tensorflow as tf

from tf_caps.data import ImageData, load_images
from tf_caps.models.base import ConfigT, ConfiguredModel
from tf_caps.models.config import ImageConfig
from tf_caps.report import Report

DataT = TypeVar("DataT")
ModelT = TypeVar("ModelT", bound=ConfiguredModel[Any])
ImageConfigT = TypeVar("ImageConfigT", bound=ImageConfig)

Metrics = dict[str, float | int | str | list[int]]


class Curriculum(ABC):
    """What a model is shown at each step of one training.

    It must be a function of the config, the data, the model and `state` alone: then a resumed run
    sees what an unbroken one sees, and every worker sees the same.
    """

    #: Numbers of completed steps at which the loop calls `at_milestone` and asks for batches anew.
    milestones: Sequence[int] = ()
    #: Variables that are checkpointed with the model.
    state: Mapping[str, tf.Variable] = {}

    @abstractmethod
    def batches(self, start: int) -> tf.data.Dataset:
        """The endless global batches for `model.update`, once `start` steps are done.

        Every tensor of a batch has `config.batch_size` rows.
        """

    def at_milestone(self, step: int) -> None:  # noqa: B027
        """May change `state` and the model's weights. Runs on every worker."""


@dataclass(frozen=True)
class Serving:
    """How a model is exported. Functions take tensors by name and return dicts of tensors.

    Attributes:
        inputs: the named specs of `predict` and `encode`, with an unknown batch size.
        predict: the `serving_default` signature.
        encode: the part of `predict` that LiteRT gets.
        image_shape: set if the only input is images [B,H,W,C] in [0, 1]; the export then takes
            other sizes and encoded images too.
    """

    inputs: Mapping[str, tf.TensorSpec]
    predict: Any
    encode: Any
    image_shape: tuple[int, int, int] | None = None


class Family(ABC, Generic[ConfigT, DataT, ModelT]):
    """One value of `--model`."""

    #: "quick", "cpu" and "paper".
    presets: Mapping[str, ConfigT]

    @abstractmethod
    def load_data(self, config: ConfigT, skip_unreadable: bool = False) -> DataT:
        """Reads `config.data`."""

    def resolve(self, config: ConfigT, data: DataT) -> ConfigT:
        """Fills in the settings that depend on the data, and refuses data that cannot be used."""
        return config

    @abstractmethod
    def build_model(self, config: ConfigT) -> ModelT:
        """A model with all its weights, not yet compiled."""

    @abstractmethod
    def curriculum(self, model: ModelT, data: DataT) -> Curriculum:
        """The batches of a training of the compiled `model`."""

    def finish(self, model: ModelT, data: DataT) -> None:  # noqa: B027
        """After the last step, stores in the model whatever else using it needs."""

    @abstractmethod
    def evaluate(self, model: ModelT, data: DataT, split: str) -> Metrics:
        """Flat scores on the "test" or "validation" split. Worrying results are logged."""

    @abstractmethod
    def predict(
        self, model: ModelT, inputs: Sequence[str], skip_unreadable: bool = False
    ) -> Iterator[pd.DataFrame]:
        """Consecutive pieces of a table with a row for each input."""

    @abstractmethod
    def report(self, model: ModelT, data: DataT, split: str, metrics: Metrics) -> Report:
        """The family's part of report.html, drawn from the `split` that `metrics` scores."""

    @abstractmethod
    def serving(self, model: ModelT) -> Serving:
        """What `export` writes."""


class ImageFamily(Family[ImageConfigT, ImageData, ModelT]):
    """A family that learns from any set of images."""

    def load_data(self, config: ImageConfigT, skip_unreadable: bool = False) -> ImageData:
        return load_images(config.data, config.image_shape, config.max_side, skip_unreadable)

    def resolve(self, config: ImageConfigT, data: ImageData) -> ImageConfigT:
        return replace(config, image_shape=data.train.image_shape)
