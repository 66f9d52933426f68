"""What the training loop, the command line and the exporter ask of a family of models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

from tf_caps.data import ImageData, Split, load_images
from tf_caps.data.images import loading
from tf_caps.data.images.parts import Part
from tf_caps.data.images.pictures import Conversion, Stretch
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.documents.book import Book, open_book
from tf_caps.documents.text import PageText
from tf_caps.errors import UsageError
from tf_caps.models.base import ConfigT, ConfiguredModel
from tf_caps.models.config import ImageConfig
from tf_caps.replacing import Writer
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
class NoSettings:
    """The `predict_settings` of a family whose `predict` has none."""


@dataclass
class PredictRequest:
    """What a user asks of `predict`.

    Attributes:
        inputs: paths of images, folders, zips or .npz files.
        output: the CSV file, which the caller writes. A family may write other files beside it.
        invert: the pictures are dark on light and the model's were light on dark, or the reverse.
        settings: keyword arguments for the family's `predict_settings`, checked and typed.
        overlay: if set, takes the name of each input and a picture with its objects drawn on it.
        embeds: the table should have a column "embedding" of vectors.
        writer: guards the user's files.
        on_page: if set, takes the text and the picture of each page.
        unreadable: gets the names of the pages that were passed over.
    """

    inputs: Sequence[str]
    output: Path = Path("predictions.csv")
    skip_unreadable: bool = False
    invert: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    overlay: Callable[[str, Image.Image], None] | None = None
    embeds: bool = False
    reading: Reading = DEFAULT
    writer: Writer = field(default_factory=Writer)
    on_page: Callable[[PageText, Image.Image], None] | None = None
    unreadable: list[str] = field(default_factory=list)

    def save(self, picture: Image.Image, path: Path) -> None:
        with self.writer.writing(path, is_lasting=False) as partial:
            picture.save(partial, "PNG")

    @cached_property
    def parts(self) -> list[Part]:
        """The images among the inputs, not yet decoded."""
        return loading.input_parts(self.inputs, self.reading)

    @cached_property
    def book(self) -> Book:
        """The inputs as pages. They are its `parts` from then on."""
        book = open_book(self.inputs, self.reading)
        self.parts = list(book.parts)
        return book

    def images(self, conversion: Conversion) -> Split:
        return loading.converted(self.parts, conversion, self.skip_unreadable)

    def image_batches(
        self, shape: tuple[int, int, int], batch_size: int = 256
    ) -> Iterator[tuple[Sequence[str], np.ndarray]]:
        """The inputs in order, as names [n] and images [n,*shape], inverted if that was asked."""
        split = self.images(Stretch(shape))
        for start in range(0, len(split), batch_size):
            names = split.names[start : start + batch_size]
            images = split.read(start + np.arange(len(names)))
            yield names, 1 - images if self.invert else images


@dataclass(frozen=True)
class EditRequest:
    """What a user asks of `edit`. `tf_caps.tasks.edit` explains the fields."""

    photos: Sequence[str]
    levels: Mapping[str, float]
    strip: bool = False
    aligned: bool = False
    skip_unreadable: bool = False
    all_faces: bool = False
    scores: Metrics = field(default_factory=dict)  # the run's own, of held-out faces


@dataclass(frozen=True)
class EditedPicture:
    """A `picture` made from the photo called `source`. Its `kind` ends the name of its file."""

    source: str
    kind: str
    picture: Image.Image


@dataclass(frozen=True)
class Serving:
    """How a model is exported. Functions take tensors by name and return dicts of tensors.

    Attributes:
        inputs: the named specs of `predict` and `encode`, with an unknown batch size.
        predict: the `serving_default` signature.
        encode: the part of `predict` that LiteRT gets, or None.
        image_shape: set if the first input is images [B,H,W,C] in [0, 1]; the export then takes
            other sizes and encoded images too. Further inputs pass through as they are.
        centre_square: images of another shape are cropped to it, not stretched.
        any_size: `predict` takes grey or RGB images as they are, so none is resized for it.
        clusters: the `serving_clusters` signature, which draws nothing.
        resizing: the method by which images of another size are resized.
        weights: the layer whose weights are exported, if not the whole model's.
    """

    inputs: Mapping[str, tf.TensorSpec]
    predict: Any
    encode: Any
    image_shape: tuple[int, int, int] | None = None
    centre_square: bool = False
    any_size: bool = False
    clusters: Any = None
    resizing: str = "bilinear"
    weights: Any = None


class Family(ABC, Generic[ConfigT, DataT, ModelT]):
    """One value of `--model`."""

    #: "quick", "cpu" and "paper".
    presets: Mapping[str, ConfigT]
    model_type: type[ModelT]
    #: The dataclass whose fields, all with defaults, are the keys of `predict --set`.
    predict_settings: type[Any] = NoSettings

    def variant(self, preset: str, settings: Mapping[str, Any]) -> "AnyFamily":
        """Where one `--model` stands for several families: the one that is asked for.

        `settings` are a user's, not yet typed, or all those of a stored run.
        """
        return self

    @abstractmethod
    def load_data(self, config: ConfigT, skip_unreadable: bool = False) -> DataT:
        """Reads `config.data`."""

    def resolve(self, config: ConfigT, data: DataT) -> ConfigT:
        """Fills in the settings that depend on the data, and refuses data that cannot be used."""
        return config

    def build_model(self, config: ConfigT) -> ModelT:
        """A model with all its weights, not yet compiled."""
        model = self.model_type(config)
        model.build_once()
        return model

    @abstractmethod
    def curriculum(self, model: ModelT, data: DataT) -> Curriculum:
        """The batches of a training of the compiled `model`."""

    def finish(self, model: ModelT, data: DataT) -> None:
        """After the last step, stores in the model whatever else using it needs."""

    @abstractmethod
    def evaluate(self, model: ModelT, data: DataT, split: str) -> Metrics:
        """Flat scores on the "test" or "validation" split. Worrying results are logged."""

    @abstractmethod
    def predict(self, model: ModelT, request: PredictRequest) -> Iterator[pd.DataFrame]:
        """Consecutive pieces of a table with a row for each input."""

    @abstractmethod
    def report(self, model: ModelT, data: DataT, split: str, metrics: Metrics) -> Report:
        """The family's part of report.html, drawn from the `split` that `metrics` scores."""

    @abstractmethod
    def serving(self, model: ModelT) -> Serving:
        """What `export` writes."""


AnyFamily = Family[Any, Any, Any]


@runtime_checkable
class Sorter(Protocol):
    """A family that sorts into clusters, which can be named, filed in folders and browsed.

    Its table has the columns cluster, name, confidence and novelty, and it heeds `embeds`.
    """

    def cluster_centres(self, model: Any) -> np.ndarray | None:
        """[K,D], if embeddings that are near by cosine show the same kind of thing."""
        return None


@runtime_checkable
class Locator(Protocol):
    """A family that finds where objects lie, and heeds the `overlay` of a request."""

    def coco(self, model: Any, request: PredictRequest) -> dict[str, Any]:
        """The objects in the inputs, as a data set in COCO's JSON."""


@runtime_checkable
class Transcriber(Protocol):
    """A family that turns a request's `book` into text, and heeds its `on_page` and `overlay`."""

    def names_table(self, model: Any) -> pd.DataFrame:
        """For names.csv."""

    def teach(self, model: Any, run: Path, book: Book | None, keeps_names: bool) -> None:
        """Trains the model's reader on the transcriptions of `book`, and keeps it in the `run`.

        If it `keeps_names`, it changes none that stands in names.csv.
        """


@runtime_checkable
class Editor(Protocol):
    """A family that changes photos."""

    def edit(self, model: Any, request: EditRequest) -> Iterator[EditedPicture]:
        """The pictures that `edit` writes."""


class ImageFamily(Family[ImageConfigT, ImageData, ModelT]):
    """A family that learns from any set of images."""

    def load_data(self, config: ImageConfigT, skip_unreadable: bool = False) -> ImageData:
        return load_images(
            config.data, config.image_shape, config.max_side, skip_unreadable, config.reading
        )

    def resolve(self, config: ImageConfigT, data: ImageData) -> ImageConfigT:
        height, width, _ = shape = data.train.image_shape
        if min(height, width) < 2:
            raise UsageError(
                f"The pictures are so narrow that at max_side={config.max_side} they shrink to "
                f"{width}x{height} pixels. Raise max_side, or give an image_shape such as [8,64,1]."
            )
        return replace(config, image_shape=shape)
