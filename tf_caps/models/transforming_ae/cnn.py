"""The convolutional classifiers that the capsules are compared with. Only they see labels."""

import keras
import numpy as np
import tensorflow as tf

from tf_caps.data import Split, index_batches
from tf_caps.models.auxiliary import train_helper
from tf_caps.models.transforming_ae import geometry
from tf_caps.models.transforming_ae.config import TransformingConfig
from tf_caps.models.transforming_ae.pairs import HELD_OUT_SEED
from tf_caps.models.transforming_ae.variants import turns

_BATCH = 64
_LEARNING_RATE = 4e-3


def build_classifier(config: TransformingConfig, name: str | None = None) -> keras.Sequential:
    """Four convolutional layers, pooled after each pair, then two dense ones that give logits."""
    config.require(len(config.cnn_classes) > 1, "cnn_classes", "the names of two or more classes")
    layers = [keras.Input(config.shape)]
    for width in (config.cnn_width, 2 * config.cnn_width):
        for _ in range(2):
            own = f"conv_{len(layers)}"
            layers.append(keras.layers.Conv2D(width, 3, 1, "same", activation="relu", name=own))
        layers.append(keras.layers.MaxPooling2D(padding="same"))
    layers += [keras.layers.Flatten(), keras.layers.Dense(128, "relu", name="dense")]
    layers.append(keras.layers.Dense(len(config.cnn_classes), name="dense_1"))
    return keras.Sequential(layers, name=name)


def turned_at_random(images: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    angles = tf.random.stateless_uniform(tf.shape(images)[:1], seed, -180, 180)
    return geometry.warp(images, turns(angles))


def train_classifier(
    stored: keras.Sequential, config: TransformingConfig, images: Split, rotated: bool
) -> None:
    """Trains the weights of the frozen `stored` on labelled `images`."""
    classifier = build_classifier(config)
    classifier.set_weights(stored.get_weights())

    def loss(step: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        batch, labels = images.gather(rows), tf.gather(images.labels, rows)
        if rotated:
            batch = turned_at_random(batch, tf.stack([step, config.seed]))
        logits = classifier(batch)
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    title = f"CNN on {'rotated' if rotated else 'upright'} images"
    batches = index_batches(len(images), _BATCH, config.seed)
    train_helper(title, classifier, loss, batches, config.cnn_steps, _LEARNING_RATE)
    stored.set_weights(classifier.get_weights())


def accuracy(classifier: keras.Sequential, images: Split, rotated: bool) -> float:
    """On `images` as they are, or each turned by an angle that is the same every time."""
    guesses = []
    for number, batch in enumerate(images.batches(250)):
        shown = turned_at_random(batch, [number, HELD_OUT_SEED]) if rotated else batch
        guesses.append(np.argmax(classifier(shown), -1))
    return float(np.mean(np.concatenate(guesses) == images.labels))
