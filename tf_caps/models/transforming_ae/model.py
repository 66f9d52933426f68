"""The transforming auto-encoder."""

from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.fit_data import FitData
from tf_caps.models.transforming_ae.capsules import Capsules, Reading
from tf_caps.models.transforming_ae.cnn import build_classifier
from tf_caps.models.transforming_ae.config import TransformingConfig
from tf_caps.models.transforming_ae.optimizer import make_optimizer
from tf_caps.models.transforming_ae.pairs import make_pairs
from tf_caps.models.transforming_ae.variants import variant_of


def squared_errors(outputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """[B], each summed over an image."""
    return tf.reduce_sum(tf.square(outputs - targets), [1, 2, 3])


@keras.saving.register_keras_serializable("tf_caps")
class TransformingAutoencoder(ConfiguredModel[TransformingConfig]):
    """Draws images as they would be after a transformation that reaches only the capsules' poses.

    Call it with a dict of "images" [B,H,W,C] in [0, 1] and "transforms": shifts [B,2], angles [B]
    or matrices [B,2,3], by the variant. Images alone are left where they are. It returns "output"
    [B,H,W,C], "presence" [B,K], "poses" and "moved_poses" [B,K,n] and, for a rotation, "centers"
    [B,K,2]. `fit` takes such dicts with "targets" too, or images, for which it draws the rest.
    """

    config_type: ClassVar[type[Any]] = TransformingConfig
    model_name = "transforming_ae"

    def __init__(self, config: TransformingConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.variant = variant_of(config)
        self.capsules = Capsules(self.variant, name="capsules")
        self.seeds = keras.random.SeedGenerator()
        if config.compare_cnn:
            self.rotated_cnn = build_classifier(config, "rotated_cnn")
            self.upright_cnn = build_classifier(config, "upright_cnn")
            # They are trained apart, and kept here so that they are saved with the run.
            self.rotated_cnn.trainable = self.upright_cnn.trainable = False
        self.built = True

    def call(self, inputs: Tensors | tf.Tensor) -> Tensors:
        if isinstance(inputs, Mapping):
            images, transforms = inputs["images"], inputs["transforms"]
        else:
            images, transforms = inputs, self.variant.repeated(tf.shape(inputs)[0])
        reading, moved = self.read_and_move(images, transforms)
        output = tf.sigmoid(self.capsules.summed_image(reading.presence, moved))
        return {"output": output} | _by_image(reading, moved)

    def encode(self, images: tf.Tensor, transforms: tf.Tensor) -> Tensors:
        """What `call` returns, less "output"."""
        return _by_image(*self.read_and_move(images, transforms))

    def read_and_move(self, images: tf.Tensor, transforms: tf.Tensor) -> tuple[Reading, tf.Tensor]:
        """What the capsules see, and their poses [K,B,n] after the transformations."""
        images, transforms = (tf.cast(each, tf.float32) for each in (images, transforms))
        expected = self.config.shape, self.variant.input_shape
        fits = transforms.shape.is_compatible_with([images.shape[0], *expected[1]])
        if not (fits and images.shape[1:].is_compatible_with(expected[0])):
            raise UsageError(
                f"This model takes images of shape {expected[0]}, each with one "
                f"{self.variant.input_name} of shape {expected[1]}, but the batches have shapes "
                f"{images.shape} and {transforms.shape}."
            )
        reading = self.capsules.recognize(images)
        return reading, self.variant.move(reading.poses, reading.centers, transforms)

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        if self.config.compare_cnn:
            raise UsageError("`fit` cannot train the CNNs of compare_cnn. Use tf_caps.train.")
        return []

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        return make_optimizer(self.config)

    def term_names(self) -> tuple[str, ...]:
        return ("loss", "squared_error")

    def loss_terms(self, batch: Any, training: bool) -> Terms:
        if not isinstance(batch, Mapping):
            batch = make_pairs(self.variant, tf.cast(batch, tf.float32), self.seeds.next())
        reading, moved = self.read_and_move(batch["images"], batch["transforms"])
        logits, targets = self.capsules.summed_image(reading.presence, moved), batch["targets"]
        loss = error = tf.reduce_mean(squared_errors(tf.sigmoid(logits), targets))
        if self.config.objective == "cross_entropy":
            by_pixel = tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
            loss = tf.reduce_mean(tf.reduce_sum(by_pixel, [1, 2, 3]))
        return {"loss": loss, "squared_error": error}


def _by_image(reading: Reading, moved: tf.Tensor) -> Tensors:
    vectors = {"poses": reading.poses, "moved_poses": moved, "centers": reading.centers}
    return {"presence": tf.transpose(tf.squeeze(reading.presence, -1))} | {
        name: tf.transpose(each, [1, 0, 2]) for name, each in vectors.items() if each is not None
    }
