"""The benchmark's parts, on a clock of our own, and every section at a tiny size."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from experiments.benchmark import comparison, renderer
from experiments.benchmark.comparison import DisagreementError, compare, require_agreement
from experiments.benchmark.memory import peak_megabytes
from experiments.benchmark.scene import Scene
from experiments.benchmark.sections import SECTIONS
from experiments.benchmark.table import Row, Table
from tf_caps.cli import benchmark, main
from tf_caps.ops import fused

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


@pytest.mark.slow
def test_every_section_runs_and_json_is_alone_on_stdout(capsys):
    assert main(["benchmark", "--small", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["machine"]["threads"] >= 1
    assert list(result["sections"]) == list(SECTIONS)
    for first, *others in (section["rows"] for section in result["sections"].values()):
        ratios = [row["median_ms"] / first["median_ms"] for row in others]
        assert ratios
        assert [row["ratio"] for row in others] == pytest.approx(ratios)
    names = [row["name"] for row in result["sections"]["render"]["rows"]]
    baselines = ["PyTorch"] if find_spec("torch") else []
    assert names == [
        "fused",
        "reference, graph",
        "reference, XLA",
        *baselines,
        "copying the canvases once",
    ]


def test_one_section_prints_markdown_and_an_unknown_one_is_refused(capsys):
    assert main(["benchmark", "--small", "scaling"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("### ") == 1
    assert "\n| 10 times the parts | " in printed
    assert main(["benchmark", "scaling", "speed"]) == 2
    assert "no section 'speed'. Choose from: likelihood" in capsys.readouterr().err


def test_an_installed_library_says_where_the_benchmark_is(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(benchmark, "_CHECKOUT", tmp_path)
    assert main(["benchmark"]) == 2
    assert "`make benchmark` in a checkout" in capsys.readouterr().err


def test_a_wrong_op_is_not_timed(monkeypatch):
    right = fused.log_likelihood
    monkeypatch.setattr(fused, "log_likelihood", lambda *inputs: 1.05 * right(*inputs))
    with pytest.raises(DisagreementError, match="alpha and reference differ"):
        renderer.variants(small=True)


@pytest.mark.parametrize("wrong", [[3.0, 4.1], [3.0, np.nan], [[3.0, 4.0]]])
def test_agreement_is_relative_to_the_norm(wrong):
    first = {"x": tf.constant([3.0, 4.0])}
    require_agreement({"first": first, "near": {"x": np.array([3, 4.04])}}, 0.01)
    with pytest.raises(DisagreementError, match="far and first"):
        require_agreement({"first": first, "near": first, "far": {"x": np.array(wrong)}}, 0.01)


def test_times_leave_out_the_warm_up(monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(comparison, "time", clock)
    monkeypatch.setattr(comparison, "peak_megabytes", lambda _: 7.0)

    def taking(seconds):
        def version():
            clock.now += seconds.pop(0)

        return version

    rows = compare({"a": taking([99, *[0.125] * 15]), "b": taking([99, 5, 1, 4, 2, 30])})
    assert rows == [Row("a", 125, 125, 125, 15, 7, 1), Row("b", 4000, 2000, 5000, 5, 7, 32)]
    last = Table("Title", "Note.", rows).markdown().splitlines()[-1]
    assert last == "| b | 4,000 | 2,000 to 5,000 | 5 | 7.00 | 32.0 |"


@on_linux
@pytest.mark.parametrize("library", [np, tf.experimental.numpy], ids=["NumPy", "TensorFlow"])
def test_peak_memory_sees_a_temporary_array_of_100_megabytes(library):
    def function():
        return library.sum(library.ones(25_000_000, np.float32))

    function()
    assert 95 < peak_megabytes(function) < 205  # a pool may hand out twice what is asked


@on_linux
@pytest.mark.parametrize("one_dnn", ["0", "1"])
@pytest.mark.slow
def test_peak_memory_is_measured_whichever_allocator_the_cpu_defaults_to(one_dnn):
    program = (
        "import tensorflow as tf; from experiments.benchmark.memory import peak_megabytes;"
        "ones = lambda: tf.reduce_sum(tf.ones(25_000_000)); ones(); print(peak_megabytes(ones))"
    )
    variables = os.environ | {"TF_ENABLE_ONEDNN_OPTS": one_dnn}
    printed = subprocess.check_output([sys.executable, "-c", program], env=variables)
    assert 95 < float(printed) < 205


@on_linux
def test_the_fused_likelihood_needs_less_than_one_tensor_of_every_part_at_every_pixel():
    version = renderer._pass(renderer._likelihood, Scene().likelihood_inputs(), "fused", xla=False)
    version()
    assert peak_megabytes(version) < 128 * 40 * 40 * 40 * 4 / 1e6
