"""The encoder as a LiteRT (TensorFlow Lite) flatbuffer."""

import tempfile
from pathlib import Path

import keras
import tensorflow as tf

from tf_caps.models.family import Serving
from tf_caps.serving.archive import Signature, write_archive


def convert_encoder(model: keras.Model, serving: Serving) -> bytes:
    """`serving.encode` in float32 and built-in ops, with its inputs and outputs named."""
    signatures = {"serving_default": Signature(serving.inputs, serving.encode)}
    with tempfile.TemporaryDirectory() as folder:
        write_archive(model, signatures, Path(folder))
        return tf.lite.TFLiteConverter.from_saved_model(folder, list(signatures)).convert()
