import json
import zipfile

import keras
import numpy as np
import pytest
import sonnet as snt
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.layers import sonnet as bridge
from tf_caps.layers.sonnet import KerasModule, SonnetLayer, register_module

X = np.random.default_rng(0).normal(3, 2, (32, 4)).astype("float32")
Y = (X - 3) @ np.array([[1], [-2], [0], [0.5]], "float32")


class NormalizedLinear(snt.Module):
    def __init__(self):
        super().__init__()
        self.norm = snt.BatchNorm(create_scale=False, create_offset=False, decay_rate=0.5)
        self.linear = snt.Linear(1)

    def __call__(self, inputs, is_training):
        return self.linear(self.norm(inputs, is_training))


@keras.saving.register_keras_serializable("tests")
class Subclassed(keras.Model):
    """Has no `build`, so Keras builds its layer from symbolic inputs, in a stateless scope."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.inner = SonnetLayer("normalized")

    def call(self, inputs, training=False):
        return self.inner(inputs, training=training)


def sequential():
    return keras.Sequential([keras.Input([4]), SonnetLayer("normalized")])


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr(bridge, "_factories", {})
    register_module("normalized", NormalizedLinear)
    keras.utils.set_random_seed(0)


@pytest.mark.parametrize("make", [sequential, Subclassed])
def test_module_is_trained_reloaded_and_exported(make, tmp_path):
    model = make()
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(np.tile(X, (30, 1)), np.tile(Y, (30, 1)), shuffle=False, verbose=0)
    # In inference this needs both the trained weights and the moving averages.
    np.testing.assert_allclose(model(X), Y, atol=0.1)

    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(X), model(X))

    signature = [tf.TensorSpec([None, 4], name="x")]
    loaded.export(tmp_path / "served", input_signature=signature, verbose=False)
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path / "served"))
        serving = graph.signature_def["serving_default"]
        served = session.run(serving.outputs["output_0"].name, {serving.inputs["x"].name: X})
    np.testing.assert_allclose(served, model(X), atol=1e-5)


def test_saved_layer_holds_a_name_and_needs_it_registered(tmp_path):
    sequential().save(tmp_path / "model.keras")
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        saved = json.loads(archive.read("config.json"))["config"]["layers"][-1]["config"]
    assert saved["module_name"] == "normalized"

    bridge._factories.clear()
    # Keras wraps any error of a layer's constructor.
    with pytest.raises((TypeError, UsageError), match="register_module"):
        keras.models.load_model(tmp_path / "model.keras")


def test_only_training_changes_state_and_not_when_frozen():
    layer = SonnetLayer("normalized")
    layer(X)
    average = layer.module.norm.moving_mean.average
    assert len(layer.trainable_weights) == 2

    layer.trainable = False
    layer(X, training=True)
    assert layer.trainable_weights == []
    np.testing.assert_array_equal(average, 0)

    layer.trainable = True
    layer(X, training=True)
    np.testing.assert_allclose(average[0], X.mean(0), rtol=1e-5)


def test_state_can_be_updated_inside_a_strategy():
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    with strategy.scope():
        layer = SonnetLayer("normalized")
        layer.build((None, 4))
    strategy.run(lambda: layer(X, training=True))
    np.testing.assert_allclose(layer.module.norm.moving_mean.average[0], X.mean(0), rtol=1e-5)


def test_unknown_image_size_and_modules_without_variables():
    register_module("convolution", lambda: snt.Conv2D(2, 3, padding="VALID"))
    register_module("flatten", snt.Flatten)
    convolution = keras.Sequential([keras.Input([None, None, 1]), SonnetLayer("convolution")])
    assert SonnetLayer("flatten")(convolution(tf.ones([3, 5, 6, 1]))).shape == (3, 3 * 4 * 2)


@pytest.mark.parametrize("dropout_rate", [None, 0.5])
def test_mode_is_passed_only_to_modules_that_take_it(dropout_rate):
    register_module("mlp", lambda: snt.nets.MLP([16, 1], dropout_rate=dropout_rate))
    layer = SonnetLayer("mlp")
    np.testing.assert_array_equal(layer(X), layer(X))
    assert np.array_equal(layer(X, training=True), layer(X)) == (dropout_rate is None)


def test_variables_made_only_in_training_are_refused():
    class Late(NormalizedLinear):
        def __call__(self, inputs, is_training):
            return self.linear(inputs) if is_training else inputs

    register_module("late", Late)
    with pytest.raises(UsageError, match="first call"):
        SonnetLayer("late")(X, training=True)


def test_mistakes_in_registering_give_the_fix():
    with pytest.raises(UsageError, match=r"'normalised' \(registered: normalized\)"):
        SonnetLayer("normalised")
    with pytest.raises(UsageError, match="lambda"):
        register_module("instance", snt.Linear(1))


def test_keras_layer_learns_inside_a_sonnet_module():
    network = snt.Sequential([KerasModule(keras.layers.Dense(1))])
    optimizer = snt.optimizers.SGD(0.1)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(network(X - 3) - Y))
        variables = network.trainable_variables
        optimizer.apply(tape.gradient(loss, variables), variables)

    for _ in range(50):
        step()
    np.testing.assert_allclose(network(X - 3), Y, atol=1e-2)


def test_keras_layer_gets_the_mode_and_is_checkpointed_even_if_frozen(tmp_path):
    module = KerasModule(keras.layers.BatchNormalization(momentum=0.0))
    module(X)
    np.testing.assert_array_equal(module.layer.moving_mean, 0)
    module(X, is_training=True)
    assert (len(module.trainable_variables), len(module.variables)) == (2, 4)

    module.layer.gamma.assign([2.0] * 4)
    module.layer.trainable = False
    expected = module(X)
    assert not any(v.trainable for v in module.variables)

    path = tf.train.Checkpoint(module=module).save(tmp_path / "checkpoint")
    restored = KerasModule(keras.layers.BatchNormalization())
    restored(X)
    tf.train.Checkpoint(module=restored).restore(path)
    np.testing.assert_array_equal(restored(X), expected)
    np.testing.assert_allclose(np.std(expected, 0), 2, rtol=1e-3)
