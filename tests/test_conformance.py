"""Every public layer and model behaves as Keras's own do: eager, traced, in `fit` and reloaded."""

from importlib import import_module
from pkgutil import resolve_name

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.public import BATCH, LAYERS, MODELS, LayerCase
from support.surface import module_names

from tf_caps.errors import UsageError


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
    """A model after two steps of `fit`, its inputs, its answers after each, and its outputs."""
    case = (LAYERS | MODELS)[request.param]
    keras.utils.set_random_seed(0)
    made = case.make()
    assert type(made).__name__ == request.param
    if isinstance(case, LayerCase):
        model, inputs, labels = UsersModel(made), case.arguments, None
        model.compile("adam")
    else:
        # As a user makes it: nothing has built or called it before `compile` and `fit`.
        model, inputs, labels = type(made)(made.config), case.inputs, case.labels
        model.compile()
    inputs, answers = tf.nest.map_structure(tf.constant, inputs), []
    # An editor that is asked for no change returns its input, whatever its weights.
    wishes = {"attributes": tf.constant([0.0, 1.0, 0.0])} if request.param == "FaceEditor" else {}
    for _ in range(2):
        model.fit(inputs, labels, batch_size=BATCH, shuffle=False, verbose=0)
        answers.append(model(inputs, **wishes))
    return model, inputs, answers, model(inputs)


def test_fit_changes_the_outputs_and_keeps_them_finite(fitted):
    _, _, (before, after), _ = fitted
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
    modules = [vars(import_module(name)) for name in module_names()]
    assert [m["__name__"] for m in modules if "__path__" in m and "__all__" not in m] == []
    public = [resolve_name(f"{m['__name__']}:{n}") for m in modules for n in m.get("__all__", ())]
    classes = (each for each in public if isinstance(each, type))
    assert {each.__name__ for each in classes if issubclass(each, keras.Layer)} == {
        *LAYERS,
        *MODELS,
    }


def test_a_model_answers_an_empty_batch_and_refuses_pixels_up_to_255(fitted):
    model, inputs, _, expected = fitted
    if isinstance(model, UsersModel):
        return
    empty = model(tf.nest.map_structure(lambda each: each[:0], inputs))
    assert {k: v.shape for k, v in empty.items()} == {
        k: (0, *v.shape[1:]) for k, v in expected.items()
    }
    if tf.is_tensor(inputs):
        for call in (model, model.predict, model.fit):
            with pytest.raises(UsageError, match="divide 8-bit values by 255"):
                call(255 * inputs.numpy())
        with pytest.raises(UsageError, match="not int32"):
            model(tf.cast(inputs, tf.int32))
