"""Keras's `fit` on our models: its data in any form, and its options."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.toy import ToyConfig, ToyModel

NUMBERS = np.arange(40)
IMAGES = np.float32(NUMBERS / 40)[:, None, None, None] * np.ones((2, 2, 1), np.float32)


class Sampling(ToyModel):
    def after_fit(self, x):
        self.seen = x.sample(12)


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 10

    def __getitem__(self, number):
        return IMAGES[4 * number :][:4], NUMBERS[4 * number :][:4]


def dataset():
    return tf.data.Dataset.from_tensor_slices((IMAGES, NUMBERS)).batch(4)


def endless():
    for number in itertools.count():
        yield Batches()[number % 10]


@pytest.fixture(scope="module")
def sampling():
    model = Sampling(ToyConfig(image_shape=(2, 2, 1)))
    model.compile()
    return model


@pytest.mark.parametrize(
    ("given", "highest"),
    [
        (lambda: {"x": IMAGES, "y": NUMBERS}, range(30, 40)),
        (lambda: {"x": IMAGES, "y": NUMBERS, "validation_split": 0.5}, range(12, 20)),
        (lambda: {"x": dataset()}, range(30, 40)),
        (lambda: {"x": dataset().repeat(), "steps_per_epoch": 1}, [11]),
        (lambda: {"x": Batches()}, range(30, 40)),
        (lambda: {"x": endless(), "steps_per_epoch": 5}, [11]),
    ],
    ids=["arrays", "split", "dataset", "endless", "PyDataset", "generator"],
)
def test_after_fit_can_sample_the_training_data_in_any_form(sampling, given, highest):
    sampling.fit(**given(), shuffle=False, verbose=0)
    images, numbers = sampling.seen
    assert len(set(numbers)) == 12 and numbers.max() in highest
    np.testing.assert_array_equal(images, IMAGES[numbers])
