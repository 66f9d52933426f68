"""Trains a part autoencoder in a plain Sonnet loop, with the template decoder as a module.

python examples/sonnet_loop.py
"""

import keras
import numpy as np
import sonnet as snt
import tensorflow as tf

from tf_caps.data import load_images
from tf_caps.distributions import TemplateMixture
from tf_caps.layers import TemplateDecoder
from tf_caps.layers.sonnet import KerasModule

PARTS, BATCH_SIZE = 8, 32


class PartAutoencoder(snt.Module):
    def __init__(self, image_shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.encoder = snt.Sequential([snt.Flatten(), snt.nets.MLP([128, 7 * PARTS])])
        self.decoder = KerasModule(
            TemplateDecoder(PARTS, image_shape, scale=0.3, gain=20.0, alpha_bump=4.0)
        )
        # Parts start small and scattered; from one place they would all learn the same.
        x, y = tf.random.uniform([2, PARTS], -0.5, 0.5)
        size, zero = tf.fill([PARTS], 0.3), tf.zeros([PARTS])
        self.home_poses = tf.Variable(tf.stack([size, zero, x, zero, size, y], -1))

    def __call__(self, images: tf.Tensor) -> TemplateMixture:
        code = tf.reshape(self.encoder(images), [-1, PARTS, 7])
        poses, presence = self.home_poses + 0.1 * code[..., :6], tf.sigmoid(code[..., 6])
        arguments = self.decoder({"poses": poses, "presence": presence})
        arguments["background"] = 0.0  # digits lie on black, which is slow to learn
        return TemplateMixture(image_size=images.shape[1:3], **arguments)


def main(steps: int = 1000) -> tuple[PartAutoencoder, float, float]:
    """Returns the model, its squared error on held-out digits, and that of the mean digit."""
    keras.utils.set_random_seed(0)  # TensorFlow too
    data = load_images("mnist-5k")
    model = PartAutoencoder(data.train.image_shape)
    optimizer = snt.optimizers.Adam(3e-3)

    @tf.function(autograph=False)
    def step(images: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = -tf.reduce_mean(model(images).log_prob(images))
        variables = model.trainable_variables
        optimizer.apply(tape.gradient(loss, variables), variables)

    random = np.random.default_rng(0)
    for _ in range(steps):
        step(data.train.read(random.choice(len(data.train), BATCH_SIZE)))

    images = data.validation.read(random.choice(len(data.validation), 200, replace=False))
    error = float(np.mean(np.square(model(tf.constant(images)).reconstruction() - images)))
    baseline = float(images.var(0).mean())
    print(f"Mean squared error {error:.4f}; the mean digit has {baseline:.4f}")
    return model, error, baseline


if __name__ == "__main__":
    main()
