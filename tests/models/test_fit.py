"""Keras's `fit` on our models: its data in any form, and its options."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.public import CASES
from support.toy import ToyConfig, ToyModel

from tf_caps.errors import UsageError
from tf_caps.layers.policy import layers_of
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.config import Config

NUMBERS = np.arange(40)
IMAGES = np.float32(NUMBERS / 40)[:, None, None, None] * np.ones((2, 2, 1), np.float32)


class Sampling(ToyModel):
    def before_fit(self, x):
        self.first, self.steps = x.sample(12), []
        return [keras.callbacks.LambdaCallback(on_epoch_end=lambda n, logs: self.steps.append(n))]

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
def test_the_hooks_can_sample_the_training_data_in_any_form(sampling, given, highest):
    sampling.fit(**given(), shuffle=False, verbose=0)
    images, numbers = sampling.seen
    assert len(set(numbers)) == 12 and numbers.max() in highest
    np.testing.assert_array_equal(images, IMAGES[numbers])
    np.testing.assert_equal(sampling.first, sampling.seen)
    assert sampling.steps


class Shrinking(ConfiguredModel):
    """Its loss is the mean square of its outputs, so plain Keras can stand beside it."""

    def __init__(self, network):
        super().__init__(Config())
        self.network, self.built = network, True

    def term_weights(self):
        return {"square": 1.0}

    def unweighted_terms(self, batch, training):
        return {"square": tf.reduce_mean(self.network(batch) ** 2)}


def network():
    dense = keras.layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")
    return keras.Sequential([keras.Input([2]), dense])


SGD, POINTS = keras.optimizers.SGD, np.float32(np.random.default_rng(0).normal(size=(10, 2)))


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: keras.optimizers.LossScaleOptimizer(SGD(0.1)),
        lambda: SGD(0.1, loss_scale_factor=1000),
        lambda: SGD(0.1, gradient_accumulation_steps=2),
        lambda: SGD(0.1, global_clipnorm=0.5, weight_decay=0.1),
        lambda: SGD(0.1, use_ema=True, ema_momentum=0.5),
    ],
    ids=["dynamic scale", "fixed scale", "accumulation", "clipping", "averaging"],
)
def test_options_act_as_in_a_plain_keras_model(optimizer):
    ours, theirs = Shrinking(network()), network()
    ours.compile(optimizer(), run_eagerly=True)
    theirs.compile(optimizer(), "mse", run_eagerly=True)
    options = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0}
    options["validation_data"] = 2 * POINTS, np.zeros(10)
    own, plain = (each.fit(POINTS, np.zeros(10), **options).history for each in (ours, theirs))
    for name, losses in plain.items():
        np.testing.assert_allclose(own[name], losses, rtol=1e-5)
    np.testing.assert_allclose(ours.get_weights()[0], theirs.get_weights()[0], rtol=1e-5)


def test_float16_gets_a_loss_scale_as_in_keras():
    with layers_of("mixed_float16"):
        model = ToyModel(ToyConfig(image_shape=(2, 2, 1)))
    model.compile()
    assert isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)


WEIGHTED = IMAGES, NUMBERS, np.ones(40)


@pytest.mark.parametrize(
    "use",
    [
        lambda model: model.fit(IMAGES, sample_weight=np.ones(40)),
        lambda model: model.fit(IMAGES, NUMBERS, class_weight={0: 2.0}),
        lambda model: model.fit(tf.data.Dataset.from_tensors(WEIGHTED)),
        lambda model: model.fit(IMAGES, validation_data=WEIGHTED),
        lambda model: model.fit(batch for batch in [WEIGHTED] * 3),
        lambda model: model.train_on_batch(*WEIGHTED),
        lambda model: model.evaluate(IMAGES, sample_weight=np.ones(40)),
    ],
)
def test_weights_for_examples_are_refused_before_any_step(sampling, use):
    steps = int(sampling.optimizer.iterations)
    with pytest.raises(UsageError, match="no sample_weight or class_weight"):
        use(sampling)
    assert int(sampling.optimizer.iterations) == steps


def test_a_loss_or_metrics_given_to_compile_are_refused(sampling):
    for args, kwargs in [(["mse"], {}), ([], {"loss": "mse"}), ([], {"metrics": ["accuracy"]})]:
        with pytest.raises(UsageError, match="a loss of its own"):
            sampling.compile("adam", *args, **kwargs)


def test_averaging_is_refused_where_it_would_miss_some_networks():
    with pytest.raises(UsageError, match="use_ema"):
        CASES["fae_gan"].make().compile(keras.optimizers.Adam(use_ema=True))
