"""Every model trains under XLA with mixed precision, and answers in float32."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.public import MODELS, uniform

from tf_caps.layers.policy import layers_of
from tf_caps.layers.resizing import resized
from tf_caps.models.transforming_ae import geometry

pytestmark = pytest.mark.usefixtures("unoptimised_graphs")


# The part stage is compiled within SCAE.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * name.startswith("Face"))
        for name in MODELS
        if name != "PartAutoencoder"
    ],
)
def test_it_trains_under_xla_in_mixed_precision(name):
    case = MODELS[name]
    keras.utils.set_random_seed(0)
    exact = case.make()
    with layers_of("mixed_bfloat16"):
        model = case.make()
    exact.compile()
    model.compile(jit_compile=True)
    inputs = tf.nest.map_structure(tf.constant, case.inputs)
    batch = inputs if case.labels is None else (inputs, tf.constant(case.labels))
    start = model.get_weights()
    model.train_on_batch(case.inputs, case.labels)
    assert model.jit_compile and not all(map(np.array_equal, start, model.get_weights()))

    # XLA draws other noise, so the losses are compared without any.
    exact.set_weights(model.get_weights())
    ours, theirs = (each.loss_terms(each.prepared(batch), False)["loss"] for each in (model, exact))
    assert float(ours) == pytest.approx(float(theirs), rel=0.05)
    assert not any(each.dtype == tf.bfloat16 for each in model(inputs).values())
    heavy = [each for each in model._flatten_layers() if isinstance(each, keras.layers.Conv2D)]
    assert all(each.compute_dtype == "bfloat16" for each in heavy)


def test_what_stands_in_for_ops_that_xla_lacks_gives_their_numbers():
    images = tf.constant(uniform(7, 5, 2))
    np.testing.assert_allclose(
        resized(images, (9, 12), "bicubic"), tf.image.resize(images, (9, 12), "bicubic"), atol=1e-5
    )
    matrices = geometry.similarities(3 * uniform(2), 90 * uniform())
    compiled = tf.function(geometry.warp, jit_compile=True, autograph=False)
    np.testing.assert_allclose(
        compiled(images, matrices), geometry.warp(images, matrices), atol=1e-5
    )
