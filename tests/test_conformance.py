"""Every public layer and model behaves as Keras's own do: eager, traced, in `fit` and reloaded."""

import pkgutil
from importlib import import_module

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.public import BATCH, LAYERS, MODELS, LayerCase

import tf_caps


@keras.saving.register_keras_serializable("tests")
class UsersModel(keras.Model):
    """Holds one layer, and learns to shrink all that it returns."""

    def __init__(self, layer, **kwargs):
        super().__init__(**kwargs)
        self.layer = layer

    def call(self, arguments):
        return self.layer(*arguments)

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return tf.add_n([tf.reduce_mean(tf.square(each)) for each in tf.nest.flatten(y_pred)])

    def get_config(self):
        return {"layer": keras.saving.serialize_keras_object(self.layer)}

    @classmethod
    def from_config(cls, config):
        return cls(keras.saving.deserialize_keras_object(config["layer"]))


def assert_close(actual, expected):
    def compare(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)

    tf.nest.map_structure(compare, actual, expected)


@pytest.fixture(scope="module", params=[*LAYERS, *MODELS])
def fitted(request):
    """A model after two steps of `fit`, its inputs, and its outputs before and after."""
    case = (LAYERS | MODELS)[request.param]
    keras.utils.set_random_seed(0)
    model = built = case.make()
    assert type(built).__name__ == request.param
    if isinstance(case, LayerCase):
        model, inputs, labels = UsersModel(built), case.arguments, None
        model.compile("adam")
    else:
        inputs, labels = case.inputs, case.labels
        model.compile()
    inputs = tf.nest.map_structure(tf.constant, inputs)
    before = model(inputs)
    model.fit(inputs, labels, batch_size=BATCH, epochs=2, shuffle=False, verbose=0)
    return model, inputs, before, model(inputs)


def test_fit_changes_the_outputs_and_keeps_them_finite(fitted):
    _, _, before, after = fitted
    assert all(np.isfinite(each).all() for each in tf.nest.flatten(after))
    assert not all(map(np.array_equal, tf.nest.flatten(before), tf.nest.flatten(after)))


def test_a_trace_for_any_batch_size_answers_as_eager_does_and_one_row_alone_too(fitted):
    model, inputs, _, expected = fitted
    specs = tf.nest.map_structure(lambda each: tf.TensorSpec([None, *each.shape[1:]]), inputs)
    traced = tf.function(model, autograph=False).get_concrete_function(specs)
    assert_close(traced(inputs), expected)

    alone = traced(tf.nest.map_structure(lambda each: each[-1:], inputs))
    # What does not depend on the input, such as templates, has no batch axis.
    last = tf.nest.map_structure(
        lambda ours, theirs: theirs if ours.shape == theirs.shape else theirs[-1:], alone, expected
    )
    assert_close(alone, last)


def test_it_reloads_with_its_answers_and_its_optimiser(fitted, tmp_path):
    model, inputs, _, expected = fitted
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(reloaded(inputs), expected)
    assert int(model.optimizer.iterations) == 2
    assert_close(*([v.numpy() for v in each.optimizer.variables] for each in (reloaded, model)))


def test_every_package_lists_its_public_names_and_the_table_has_each_layer_and_model():
    found = pkgutil.walk_packages(tf_caps.__path__, "tf_caps.")
    needs_torch = "tf_caps.benchmark.torch_renderer"
    modules = [(import_module(each.name), each.ispkg) for each in found if each.name != needs_torch]
    assert [
        m.__name__ for m, is_package in modules if is_package and "__all__" not in vars(m)
    ] == []
    public = [getattr(m, name) for m, _ in modules for name in vars(m).get("__all__", ())]
    classes = (each for each in public if isinstance(each, type))
    assert {each.__name__ for each in classes if issubclass(each, keras.Layer)} == {
        *LAYERS,
        *MODELS,
    }
