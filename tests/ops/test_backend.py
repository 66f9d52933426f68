"""Which back end a call gets, and what happens when the fused op cannot be had."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from support import oracle
from support.backends import log_likelihood, ops_in, tensors

from tf_caps.errors import UsageError
from tf_caps.ops import library, render_templates
from tf_caps.ops.backend import reference_only
from tf_caps.ops.build import BuildError

CASE = oracle.random_case(0)


@pytest.fixture
def no_compiler(first_use, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(library, "ops", library.ops.__wrapped__)


def test_auto_is_fused_and_the_reference_is_stock_tensorflow():
    assert ops_in("auto") == ops_in("fused") == {"TfCapsLogLikelihood"}
    assert ops_in("reference") == set()
    with reference_only():
        assert ops_in("fused") == set()
    assert ops_in("fused")


def test_without_a_compiler_auto_warns_once_and_is_right(no_compiler):
    with pytest.warns(RuntimeWarning, match="'no-such-compiler' was not found. Install") as caught:
        values = [log_likelihood(tensors(CASE), "auto") for _ in range(2)]
    assert len(caught) == 1
    assert oracle.relative_error(values[1], oracle.log_likelihood(CASE)) < 1e-5


def test_without_a_compiler_fused_raises_and_so_does_auto_on_request(no_compiler, monkeypatch):
    with pytest.raises(BuildError, match="no-such-compiler"):
        ops_in("fused")
    monkeypatch.setenv("TF_CAPS_REQUIRE_FUSED", "1")
    with pytest.raises(BuildError, match="no-such-compiler"):
        ops_in("auto")
    assert ops_in("reference") == set()


def test_fused_refuses_what_it_cannot_do():
    with pytest.raises(UsageError, match="float32, not float64"):
        log_likelihood(tensors(CASE, tf.float64), "fused")
    compiled = tf.function(lambda x: log_likelihood(x, "fused"), jit_compile=True, autograph=False)
    with pytest.raises(UsageError, match="XLA"):
        compiled(tensors(CASE))
    with pytest.raises(UsageError, match="one of auto, fused, reference"):
        ops_in("fast")


def test_auto_gives_way_when_keras_turns_xla_on():
    def draw(poses):
        return render_templates(CASE["templates"], poses, (9, 7))

    model = keras.Sequential([keras.Input((4, 2, 3)), keras.layers.Lambda(draw, (4, 9, 7, 1))])
    model.compile(jit_compile=True)
    assert model.jit_compile
    expected = oracle.render(CASE["templates"], CASE["poses"], (9, 7))
    np.testing.assert_allclose(model.predict_on_batch(CASE["poses"]), expected, atol=1e-5)
