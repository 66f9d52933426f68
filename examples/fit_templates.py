"""Fits a few templates to your images by maximum likelihood, with variables and no model.

python examples/fit_templates.py my_images/ templates.png

Every image has free poses and presences of its own; the templates are shared.
"""

import argparse
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from PIL import Image

from tf_caps.data import load_images
from tf_caps.distributions import TemplateMixture

PARTS, TEMPLATE_SIZE = 8, 7


def initial_mixture(images: np.ndarray) -> TemplateMixture:
    """A mixture for each of `images` [B,H,W,C], with small parts in a ring around the centre."""
    count, height, width, channels = images.shape
    angles = np.linspace(0, 2 * np.pi, PARTS, endpoint=False)
    poses = np.zeros((count, PARTS, 2, 3), np.float32)
    poses[..., :2] = 0.3 * np.eye(2)
    poses[..., 2] = 0.4 * np.stack([np.cos(angles), np.sin(angles)], -1)

    def in_unit_interval(initial: tf.Tensor) -> tfp.util.TransformedVariable:
        return tfp.util.TransformedVariable(initial, tfp.bijectors.Sigmoid())

    shape = [PARTS, TEMPLATE_SIZE, TEMPLATE_SIZE]
    return TemplateMixture(
        templates=in_unit_interval(tf.fill([*shape, channels], 0.5)),
        alpha_logits=tf.Variable(tf.fill(shape, 2.0)),
        # Dividing by 5 slows the poses down, which keeps parts from leaping off the canvas.
        poses=tfp.util.TransformedVariable(poses, tfp.bijectors.Scale(1 / 5)),
        presence=in_unit_interval(tf.fill([count, PARTS], 0.5)),
        image_size=(height, width),
        background=in_unit_interval(tf.constant(0.1)),
        background_logit=tf.Variable(1.0),
        scale=0.3,
    )


def fit(images: np.ndarray, steps: int) -> TemplateMixture:
    mixture = initial_mixture(images)
    tfp.math.minimize(
        lambda: -tf.reduce_mean(mixture.log_prob(images)),
        num_steps=steps,
        optimizer=keras.optimizers.Adam(0.05),
        trainable_variables=mixture.trainable_variables,
    )
    return mixture


def main(arguments: Sequence[str] | None = None) -> tuple[np.ndarray, TemplateMixture]:
    """Returns the images and the mixture fitted to them."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="a folder or zip of images, an .npz, or mnist-5k")
    parser.add_argument("output", help="the picture of the templates to write")
    parser.add_argument("--images", type=int, default=128, help="how many images to use")
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args(arguments)

    split = load_images(options.data).train
    images = split.read(np.random.default_rng(0).permutation(len(split))[: options.images])
    mixture = fit(images, options.steps)

    error = np.mean(np.square(mixture.reconstruction() - images))
    print(f"Mean squared error {error:.4f}; the mean image has {images.var(0).mean():.4f}")
    # A template shows only where its alpha beats the background.
    shown = tf.sigmoid(mixture.alpha_logits - mixture.background_logit)
    row = np.hstack((shown[..., None] * mixture.templates).numpy())
    Image.fromarray(np.uint8(255 * row.repeat(10, 0).repeat(10, 1)).squeeze()).save(options.output)
    return images, mixture


if __name__ == "__main__":
    main()
