import keras
import numpy as np
import tensorflow as tf
from support.transforming import tiny_config

from tf_caps.data import Split
from tf_caps.models.transforming_ae import cnn
from tf_caps.models.transforming_ae.deconvnet import deconvolve


def test_without_relus_the_deconvnet_is_the_vector_jacobian_product():
    keras.utils.set_random_seed(0)
    layers = cnn.build_classifier(tiny_config(cnn_width=3, cnn_classes=("a", "b"))).layers
    convolutions = [layer for layer in layers if isinstance(layer, keras.layers.Conv2D)]
    for layer in convolutions:
        layer.activation = keras.activations.linear
    image = tf.random.stateless_uniform((1, 7, 9, 1), (0, 0))
    pictures = deconvolve(layers, image[0], 5)
    assert [len(each) for each in pictures] == [3, 3, 5, 5]

    for last, found in zip(convolutions, pictures, strict=True):
        with tf.GradientTape() as tape:
            tape.watch(image)
            signal = image
            for layer in layers[: layers.index(last) + 1]:
                signal = layer(signal)
            energy = tf.reduce_sum(signal[..., 2] ** 2) / 2
        np.testing.assert_allclose(found[2], tape.gradient(energy, image)[0], atol=1e-5)


def test_the_descending_signal_is_rectified_and_the_forward_mask_is_not_used():
    first, second = (keras.layers.Conv2D(n, 1, padding="same", activation="relu") for n in (3, 1))
    keras.Sequential([keras.Input((1, 1, 1)), first, second])
    # For an input of 1, the first layer gives (1, 0, 2) and the second 5 - 2 = 3.
    first.set_weights([np.reshape([1.0, -1.0, 2.0], (1, 1, 1, 3)), np.zeros(3)])
    second.set_weights([np.reshape([5.0, 7.0, -1.0], (1, 1, 3, 1)), np.zeros(1)])
    found = deconvolve([first, second], tf.ones((1, 1, 1)), 1)[1]
    assert found.numpy().item() == 3 * 5 * 1 + 3 * 7 * -1


def test_only_the_cnn_trained_on_rotated_images_survives_rotation():
    keras.utils.set_random_seed(0)
    labels = np.arange(200) % 2
    images = np.random.default_rng(0).uniform(0, 0.1, (200, 9, 9))
    # A long flat bar, and a short upright one.
    images[labels == 0, 4, 1:8] = images[labels == 1, 3:6, 4] = 1
    config = tiny_config(
        image_shape=(9, 9, 1), cnn_classes=("a", "b"), cnn_width=4, steps=60, cnn_share=1.0
    )
    split, scores = Split.from_arrays(images, labels), {}
    for rotated in (False, True):
        classifier = cnn.build_classifier(config)
        cnn.train_classifier(classifier, config, split, rotated)
        scores[rotated] = [cnn.accuracy(classifier, split, turned) for turned in (False, True)]
    assert scores[False][0] == 1 and scores[False][1] < 0.9
    assert min(scores[True]) > 0.95
