"""What every family promises of a run: it reloads, resumes and exports, with one set of answers."""

import contextlib
import dataclasses
import functools
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image
from support import session_client
from support.public import BATCH, CASES
from support.runs import assert_nowhere, last_checkpoint, start_python, untraced_steps
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tf_caps
from tf_caps.runs.names import as_cell
from tf_caps.serving import export
from tf_caps.tasks import evaluate, predict
from tf_caps.training import train, trainer

pytestmark = pytest.mark.usefixtures("unoptimised_graphs")


class Family:
    """A family's tiny run, and one batch in each of the forms in which it can be asked."""

    def __init__(self, run, folder):
        self.run, self.folder, self.model = run, folder, run.load_model()
        self.serving = run.record.family.serving(self.model)
        given = CASES[run.record.model].inputs
        if self.serving.image_shape is None:
            self.given, self.files = given, [folder / "inputs.npz"]
            self.inputs, self.further = given, {}
            np.savez(self.files[0], **given)
            return
        self.files = [folder / f"{number}.png" for number in range(BATCH)]
        for file, pixels in zip(self.files, np.uint8(255 * given), strict=True):
            Image.fromarray(pixels.squeeze()).save(file)
        self.given = np.uint8(255 * given) / np.float32(255)
        first, *others = self.serving.inputs
        shapes = {key: (BATCH, *self.serving.inputs[key].shape[1:]) for key in others}
        self.further = {key: np.full(shape, 0.4, np.float32) for key, shape in shapes.items()}
        self.inputs = {first: self.given} | self.further

    @functools.cached_property
    def answers(self):
        return self.model(self.given)

    @functools.cached_property
    def served(self):
        """What the export should say: the model's own answers, unless it is told more."""
        tensors = {key: tf.constant(each) for key, each in self.inputs.items()}
        return self.serving.predict(**tensors) | ({} if self.further else self.answers)

    @functools.cached_property
    def version(self):
        return export(self.run, self.folder / "served", tflite=True)


@pytest.fixture(scope="module", params=CASES)
def family(request, tiny_run, tmp_path_factory):
    return Family(tiny_run(request.param), tmp_path_factory.mktemp("contract"))


def assert_agree(outputs, expected, rows=BATCH):
    assert outputs
    for name, value in outputs.items():
        wanted = np.asarray(expected[name])[:rows]
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(value, wanted, 1e-3, 1e-3, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(value, wanted, err_msg=name, strict=True)


def test_it_reloads_by_keras_and_scores_as_it_did(family):
    by_keras = keras.saving.load_model(family.run.path / "model.keras")
    assert by_keras.config == family.run.record.config.without_private_paths()
    np.testing.assert_equal(by_keras.get_weights(), tf_caps.load(family.run).get_weights())
    assert_agree(by_keras(family.given), family.answers)
    scores = evaluate(family.run)
    assert scores.keys() == family.run.metrics.keys()
    for name, stored in family.run.metrics.items():
        assert stored is None or scores[name] == pytest.approx(stored), name


@pytest.mark.parametrize("is_traced", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_resumes_to_the_very_state_of_an_unbroken_run(family, is_traced, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "write_results", lambda *_: None)
    unbroken = family.run.path
    if is_traced:
        unbroken, request = tmp_path / "unbroken", {"config_file": unbroken / "config.json"}
        train(family.run.record.model, **request, run_dir=unbroken, checkpoint_every=0)
    later = shutil.ignore_patterns("step-*[34].npz", "model.keras")
    broken = shutil.copytree(unbroken, tmp_path / "broken", ignore=later)
    assert last_checkpoint(broken)["step"] == 2
    with contextlib.nullcontext() if is_traced else untraced_steps():
        train(run_dir=broken, resume=True)
    np.testing.assert_equal(last_checkpoint(broken), last_checkpoint(unbroken))


def test_the_table_of_predict_holds_the_answers_of_python(family, tmp_path):
    declared = dataclasses.fields(family.run.record.family.predict_settings)
    settings = {field.name: True for field in declared if field.name == "aligned"}
    assert predict(family.run, family.files, tmp_path / "out.csv", settings=settings) == BATCH
    table, compared = pd.read_csv(tmp_path / "out.csv"), 0
    labels = list(map(as_cell, getattr(family.model.config, "label_names", ())))
    for name, answer in family.answers.items():
        columns = (
            table[labels] if name == "probabilities" else table.filter(regex=rf"^{name}(_\d+)?$")
        )
        if columns.size == np.size(answer) and (columns.dtypes != "object").all():
            np.testing.assert_allclose(columns, np.reshape(answer, (BATCH, -1)), 1e-3, 1e-3)
            compared += 1
    assert compared


def test_each_signature_gives_those_answers_to_any_number_of_rows(family):
    inputs = family.inputs | {"image_bytes": [file.read_bytes() for file in family.files]}
    expected = family.served
    with session_client.serving(family.version) as (signatures, ask):
        assert "serving_default" in signatures
        for name in signatures:
            for rows in (BATCH, 1, 0):
                outputs = ask(name, {key: each[:rows] for key, each in inputs.items()})
                assert_agree(outputs, expected, rows)


@pytest.mark.filterwarnings("ignore:(?s).*tf.lite.Interpreter is deprecated")
def test_litert_gives_the_encoders_answers(family):
    encode = tf.lite.Interpreter(str(family.version / "encoder.tflite")).get_signature_runner()
    expected = family.serving.encode(**tf.nest.map_structure(tf.constant, family.inputs))
    for rows in (1, BATCH):
        outputs = encode(**{key: each[:rows] for key, each in family.inputs.items()})
        assert outputs.keys() == expected.keys()
        assert_agree(outputs, expected, rows)


def test_the_export_holds_no_custom_op_and_no_python(family):
    saved = SavedModel.FromString((family.version / "saved_model.pb").read_bytes())
    graph = saved.meta_graphs[0].graph_def
    bodies = [graph.node, *(function.node_def for function in graph.library.function)]
    ops = {node.op for body in bodies for node in body}
    assert "ReadVariableOp" in ops
    assert [op for op in ops if "PyFunc" in op or not hasattr(tf.raw_ops, op)] == []


def test_neither_the_run_nor_its_export_holds_a_private_path(family):
    for folder in (family.run.path, family.version):
        assert_nowhere(folder, "tiny-runs", str(family.folder.parent), tf_caps.__path__[0])


@pytest.mark.parametrize("family", ["scae"], indirect=True)
def test_a_process_without_tf_caps_serves_what_the_fused_op_computes(family, tmp_path):
    np.savez(file := tmp_path / "request.npz", **family.inputs)
    with start_python(session_client.__file__, family.version, file) as process:
        output = process.communicate()[0]
    assert process.returncode == 0, output
    assert_agree(dict(np.load(file)), family.served)
