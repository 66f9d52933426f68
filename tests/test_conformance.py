"""Every public layer and model behaves as Keras's own do: eager, traced, in `fit` and reloaded."""

import functools
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.public import BATCH, LAYERS, MODELS, LayerCase
from support.surface import module_names

from tf_caps.errors import UsageError
from tf_caps.layers.names import named_variables

pytestmark = pytest.mark.usefixtures("unoptimised_graphs")

RATE = 2e-4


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


class States(keras.callbacks.Callback):
    """Keeps the values of all variables before the first step and after each."""

    def on_train_begin(self, logs=None):
        optimizers = getattr(self.model, "all_optimizers", list)()
        self.variables = [*named_variables(self.model).values()]
        self.variables += [each for optimizer in optimizers for each in optimizer.variables]
        self.values = [self.now()]

    def on_train_batch_end(self, batch, logs=None):
        self.values.append(self.now())

    def now(self):
        return [each.numpy() for each in self.variables]

    def restore(self, values):
        for variable, value in zip(self.variables, values, strict=True):
            variable.assign(value)

    def move(self, values):
        """Of the trainable weights, from the start to these `values`, as one vector."""
        weights = set(map(id, self.model.trainable_weights))
        rows = zip(self.variables, self.values[0], values, strict=True)
        return np.concatenate([(b - a).ravel() for each, a, b in rows if id(each) in weights])


class Fitted(NamedTuple):
    """A model after two steps of `fit` on one batch, and its `outputs` then."""

    model: keras.Model
    inputs: Any
    labels: Any
    outputs: Any
    losses: list[float]
    states: States


@functools.cache
def fit(name):
    case = (LAYERS | MODELS)[name]
    keras.utils.set_random_seed(0)
    made = case.make()
    assert type(made).__name__ == name
    if isinstance(case, LayerCase):
        model, inputs, labels = UsersModel(made), case.arguments, None
        model.compile(keras.optimizers.SGD(RATE, momentum=0.5))
        model(tf.nest.map_structure(tf.constant, inputs))
    else:
        # As a user makes it: nothing has built or called it before `compile` and `fit`.
        model, inputs, labels = type(made)(made.config), case.inputs, case.labels
        model.compile()
    inputs, states = tf.nest.map_structure(tf.constant, inputs), States()
    options = {"batch_size": BATCH, "epochs": 2, "shuffle": False, "verbose": 0}
    losses = model.fit(inputs, labels, callbacks=[states], **options).history["loss"]
    return Fitted(model, inputs, labels, model(inputs), losses, states)


@pytest.mark.parametrize("name", LAYERS)
def test_a_step_of_fit_lowers_the_loss_by_as_much_as_its_gradient_promises(name):
    *_, (before, after), states = fit(name)
    step = states.move(states.values[1])
    assert before - after == pytest.approx(step @ step / RATE, rel=0.1) and after < before


@pytest.mark.parametrize("name", MODELS)
def test_fit_takes_the_step_that_a_training_does(name):
    model, inputs, labels, _, losses, states = fit(name)
    end, batch = states.now(), inputs if labels is None else (inputs, tf.constant(labels))
    states.restore(states.values[0])
    loss = model.update(model.prepared(batch))["loss"]
    plain, fitted = states.move(states.now()), states.move(states.values[1])
    states.restore(end)
    assert losses[0] == pytest.approx(float(loss), rel=1e-3)
    # Adam blows the rounding of a vanishing gradient up to a full step.
    assert np.linalg.norm(fitted - plain) < 0.25 * np.linalg.norm(plain)


every = pytest.mark.parametrize("name", [*LAYERS, *MODELS])


@every
def test_a_trace_for_any_batch_size_answers_as_eager_does_and_one_row_alone_too(name):
    model, inputs, _, expected, *_ = fit(name)
    specs = tf.nest.map_structure(lambda each: tf.TensorSpec([None, *each.shape[1:]]), inputs)
    traced = tf.function(model, autograph=False).get_concrete_function(specs)
    assert_close(traced(inputs), expected)

    alone = traced(tf.nest.map_structure(lambda each: each[-1:], inputs))
    # What does not depend on the input, such as templates, has no batch axis.
    last = tf.nest.map_structure(
        lambda ours, theirs: theirs if ours.shape == theirs.shape else theirs[-1:], alone, expected
    )
    assert_close(alone, last)


@every
def test_it_reloads_with_its_answers_and_its_optimiser(name, tmp_path):
    model, inputs, _, expected, *_ = fit(name)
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
        "PageReader",  # it answers in text, and only once it is named
        "PhotoCapsules",  # it needs a backbone, and has tests of its own
    }


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_an_empty_batch_and_refuses_pixels_up_to_255(name):
    model, inputs, _, expected, *_ = fit(name)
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
