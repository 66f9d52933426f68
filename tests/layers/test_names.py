"""A weight's name outlasts changes to the classes, the attributes and the order around it."""

import keras
import numpy as np

from tf_caps.layers.names import named_optimizers, named_weights


class Before(keras.Model):
    def __init__(self):
        super().__init__()
        self.first = keras.layers.Dense(2, name="encode")
        self.second = keras.layers.Dense(2, name="decode")

    def call(self, inputs):
        return self.second(self.first(inputs))


class Renamed(keras.layers.Dense):
    pass


class After(keras.Model):
    def __init__(self):
        super().__init__()
        self.stages = [Renamed(2, name="decode"), Renamed(2, name="encode")]

    def call(self, inputs):
        return self.stages[0](self.stages[1](inputs))


def built(model):
    model(np.ones((1, 2), "float32"))
    return model


def test_a_refactored_model_takes_the_weights_by_name():
    before, after = built(Before()), built(After())
    names = named_weights(before)
    assert set(names) == {"encode.kernel", "encode.bias", "decode.kernel", "decode.bias"}
    for name, weight in named_weights(after).items():
        weight.assign(names[name])
    np.testing.assert_array_equal(after(np.eye(2)), before(np.eye(2)))


def test_names_do_not_depend_on_what_the_process_built_before():
    def make():
        return built(keras.Sequential([keras.layers.Dense(2, use_bias=False) for _ in range(2)]))

    assert list(named_weights(make())) == list(named_weights(make()))
    assert list(named_weights(make())) == ["dense.kernel", "dense_1.kernel"]


def test_a_slot_is_named_after_its_weight():
    model, optimizer = built(After()), keras.optimizers.Adam()
    weights = model.trainable_weights
    bias = named_weights(model)["encode.bias"]
    optimizer.apply([keras.ops.ones(w.shape) * float(w is bias) for w in weights], weights)
    slots = named_optimizers(model, [optimizer])
    moved = {name for name, slot in slots.items() if "@" in name and slot.numpy().any()}
    assert moved == {"optimizer0.momentum@encode.bias", "optimizer0.velocity@encode.bias"}
