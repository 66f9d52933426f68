"""Versioned SavedModels, laid out as TensorFlow Serving expects them."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tf_caps.data.reading import Range
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.family import Serving
from tf_caps.models.inputs import padded
from tf_caps.replacing import StrPath
from tf_caps.runs import Run
from tf_caps.serving import files, images
from tf_caps.serving.archive import Signature, as_litert, write_archive

LITERT_FILE = "encoder.tflite"


def export(run: StrPath, output: StrPath, tflite: bool = False) -> Path:
    """Writes a run's model as the next version in `output` (1, 2, ...) and returns that folder.

    With `tflite`, the folder also gets the encoder for LiteRT, as encoder.tflite.
    """
    opened = Run.open(run)
    model = opened.load_model()
    return export_model(model, opened.record.family.serving(model), output, tflite)


def export_model(
    model: keras.Model, serving: Serving, output: StrPath, tflite: bool = False
) -> Path:
    """As `export`, for a model in memory and the `serving` that its family gives for it."""
    base = Path(output).expanduser()
    if base.is_file():
        raise UsageError(f"{base} is a file. Give a folder, in which versions 1, 2, ... are made.")
    if tflite and not serving.encode:
        raise UsageError("This model has no encoder for LiteRT. Drop --tflite.")
    base.mkdir(parents=True, exist_ok=True)
    # A running server loads a numbered folder as soon as it sees one, so it must appear whole.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=base) as scratch:
        version = Path(scratch) / "version"
        try:
            write_archive(
                serving.weights or model, _signatures(serving, _pixel_range(model)), version
            )
        except tf.errors.OpError as error:
            raise OSError(0, f"Cannot write the export: {error.message}") from error
        if tflite:
            encoder = as_litert(model, Signature(serving.inputs, serving.encode))
            (version / LITERT_FILE).write_bytes(encoder)
        versions = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
        return version.rename(base / str(max(versions, default=0) + 1))


def _pixel_range(model: keras.Model) -> Range | None:
    return getattr(getattr(model, "config", None), "pixel_range", None)


def _signatures(serving: Serving, pixel_range: Range | None) -> dict[str, Signature]:
    shape, crop = serving.image_shape, serving.centre_square
    if shape is None:
        return {"serving_default": Signature(serving.inputs, partial(padded, serving.predict))}
    name, *_ = serving.inputs
    others = {key: spec for key, spec in serving.inputs.items() if key != name}

    pixels, contents = tf.TensorSpec([None] * 4, tf.float32), tf.TensorSpec([None], tf.string)
    taken = {name: pixels} | others if serving.any_size else serving.inputs
    predict = Signature(taken, serving.predict)

    def from_pixels(function: Any, **inputs: tf.Tensor) -> Tensors:
        given = inputs[name]
        images.require_unit_range(given)
        fitting = (
            images.opaque(given)
            if serving.any_size
            else images.fit(given, shape, crop, serving.resizing)
        )
        return function(**inputs | {name: fitting})

    def from_files(image_bytes: tf.Tensor, **inputs: tf.Tensor) -> Tensors:
        if not serving.any_size:
            decoded = images.decode(image_bytes, shape, crop, pixel_range, serving.resizing)
            return padded(predict, **inputs | {name: decoded})
        return _file_by_file(predict, name, image_bytes, inputs, pixel_range)

    functions = {"serving_default": predict, "serving_clusters": serving.clusters}
    return {
        key: Signature({name: pixels} | others, partial(padded, partial(from_pixels, function)))
        for key, function in functions.items()
        if function
    } | {"serving_bytes": Signature({"image_bytes": contents} | others, from_files)}


def _file_by_file(
    predict: Any, name: str, contents: tf.Tensor, others: Tensors, pixel_range: Range | None
) -> Tensors:
    """Pictures of different sizes cannot share a batch."""
    count = tf.size(contents)
    contents = tf.concat([contents, [files.BLANK]], 0)  # without a row, there would be no shapes

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def answer(item: tf.Tensor) -> Tensors:
        picture = images.opaque(files.picture(contents[item], item, pixel_range))
        rows = {key: value[item][None] for key, value in others.items()}
        return {key: value[0] for key, value in predict(**rows | {name: picture}).items()}

    outputs = answer.get_concrete_function().structured_outputs
    specs = {key: tf.TensorSpec(value.shape, value.dtype) for key, value in outputs.items()}
    answers = tf.map_fn(answer, tf.range(tf.maximum(count, 1)), fn_output_signature=specs)
    return {key: rows[:count] for key, rows in answers.items()}
