import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_caps.models.optimizers import OptimizerConfig, make_optimizer


def test_rmsprop_takes_the_steps_of_tensorflow_1():
    ours, theirs = keras.Variable([1.0, -2.0]), tf.Variable([1.0, -2.0])
    optimizer = make_optimizer(OptimizerConfig(learning_rate=0.01, batch_size=2))
    original = tf.compat.v1.train.RMSPropOptimizer(0.01, momentum=0.9, epsilon=20.0**-2)
    for gradient in np.random.default_rng(0).normal(size=(5, 2)).astype("float32"):
        optimizer.apply([tf.constant(gradient)], [ours])
        original.apply_gradients([(tf.constant(gradient), theirs)])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-6)


def test_the_cosine_schedule_peaks_after_warm_up_and_ends_at_a_twentieth():
    optimizer = make_optimizer(OptimizerConfig(learning_rate=1.0, schedule="cosine", steps=1050))
    for step, rate in ((50, 1.0), (550, 0.525), (1050, 0.05)):
        optimizer.iterations.assign(step)
        assert float(optimizer.learning_rate) == pytest.approx(rate, rel=1e-5)
