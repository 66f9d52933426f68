"""Versioned SavedModels, laid out as TensorFlow Serving expects them."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.models.family import Serving
from tf_caps.runs import Run
from tf_caps.runs.files import StrPath
from tf_caps.serving import images
from tf_caps.serving.archive import Signature, write_archive
from tf_caps.serving.litert import convert_encoder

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
    base.mkdir(parents=True, exist_ok=True)
    # A running server loads a numbered folder as soon as it sees one, so it must appear whole.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=base) as scratch:
        partial = Path(scratch) / "version"
        try:
            write_archive(model, _signatures(serving), partial)
        except tf.errors.OpError as error:
            raise OSError(0, f"Cannot write the export: {error.message}") from error
        if tflite:
            (partial / LITERT_FILE).write_bytes(convert_encoder(model, serving))
        versions = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
        return partial.rename(base / str(max(versions, default=0) + 1))


def _signatures(serving: Serving) -> dict[str, Signature]:
    shape, crop = serving.image_shape, serving.centre_square
    if shape is None:
        return {"serving_default": Signature(serving.inputs, serving.predict)}
    name, *_ = serving.inputs
    others = {key: spec for key, spec in serving.inputs.items() if key != name}

    def from_pixels(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        given = inputs[name]
        images.require_unit_range(given)
        taken = images.on_white(given) if serving.any_size else images.fit(given, shape, crop)
        return serving.predict(**inputs | {name: taken})

    def from_files(image_bytes: tf.Tensor, **inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        if serving.any_size:
            return _file_by_file(serving.predict, {name: image_bytes} | inputs)
        return serving.predict(**inputs | {name: images.decode(image_bytes, shape, crop)})

    pixels, files = tf.TensorSpec([None] * 4, tf.float32), tf.TensorSpec([None], tf.string)
    return {
        "serving_default": Signature({name: pixels} | others, from_pixels),
        "serving_bytes": Signature({"image_bytes": files} | others, from_files),
    }


def _file_by_file(predict: Any, inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Pictures of different sizes cannot share a batch. The first input holds their files."""
    first, *_ = inputs
    one_row = {name: tf.TensorSpec(each.shape[1:], each.dtype) for name, each in inputs.items()}

    @tf.function(input_signature=[one_row], autograph=False)
    def answer(row: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        batch = {name: value[None] for name, value in row.items()}
        outputs = predict(**batch | {first: images.on_white(images.picture(row[first]))})
        return {name: value[0] for name, value in outputs.items()}

    outputs = answer.get_concrete_function().structured_outputs
    specs = {name: tf.TensorSpec(value.shape, value.dtype) for name, value in outputs.items()}
    return tf.map_fn(answer, inputs, fn_output_signature=specs)
