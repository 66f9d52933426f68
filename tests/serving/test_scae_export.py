"""The export of the real SCAE, which computes through the fused op until it is exported."""

import io
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from support.figures import KINDS, drawn, on_paper
from support.runs import TINY_SCAE, start_python
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tf_caps.models import get_family
from tf_caps.serving import export_model

INKS = [drawn(KINDS[n % 3], (12, 10), (5 + n / 4, 4.5), 3 + n / 9, width=1) for n in range(7)]
PIXELS = np.stack([on_paper(ink, seed=n)[..., :1] for n, ink in enumerate(INKS)])
IMAGES = PIXELS / np.float32(255)


def export_preset(preset, folder):
    family = get_family("scae")
    framing = {"ground": "plain", "deslant": True} if preset == "quick" else {}
    settings = TINY_SCAE | framing | {"image_shape": (12, 10, 1), "backend": "fused"}
    config = replace(family.presets[preset], **settings)
    keras.utils.set_random_seed(0)
    model = family.build_model(config)
    random = np.random.default_rng(1)
    for weight in model.weights:  # so that none is right by being as it was initialised
        weight.assign(weight * random.uniform(0.8, 1.2, weight.shape))
    model.cluster_centers.assign(model(IMAGES[:3])["presence"])
    version = export_model(model, family.serving(model), folder, tflite=True)
    return version, {name: value.numpy() for name, value in model(IMAGES).items()}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """For each preset, the folder of its export and what the model itself makes of IMAGES."""
    return {name: export_preset(name, tmp_path_factory.mktemp(name)) for name in ("quick", "paper")}


def assert_agree(outputs, expected, rows):
    for name, value in outputs.items():
        np.testing.assert_allclose(value, expected[name][:rows], 1e-3, 1e-4, err_msg=name)


def as_file(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0]).save(file, "BMP")
    return np.frombuffer(file.getvalue(), np.uint8)


def test_a_process_without_tf_caps_serves_what_the_model_computes(exports, tmp_path):
    requests = {
        "serving_default/images/one": IMAGES[:1],
        "serving_default/images/seven": IMAGES,
        "serving_bytes/image_bytes/files": np.stack([as_file(pixels) for pixels in PIXELS[:4]]),
    }
    np.savez(tmp_path / "requests.npz", **requests)
    script = Path(__file__).with_name("session_client.py")
    process = start_python(script, tmp_path, *(version for version, _ in exports.values()))
    output = process.communicate()[0]
    assert process.returncode == 0, output

    for number, (_, expected) in enumerate(exports.values()):
        assert {"cluster", "presence", "part_poses", "reconstruction"} <= expected.keys()
        assert expected["cluster"][:3].tolist() == [0, 1, 2]
        answers = np.load(tmp_path / f"answers-{number}.npz")
        for label, rows in {"one": 1, "seven": 7, "files": 4}.items():
            assert_agree({name: answers[f"{label}/{name}"] for name in expected}, expected, rows)


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_the_saved_graph_holds_no_custom_op_and_no_python(exports, preset):
    saved = SavedModel.FromString((exports[preset][0] / "saved_model.pb").read_bytes())
    graph = saved.meta_graphs[0].graph_def
    bodies = [graph.node, *(function.node_def for function in graph.library.function)]
    ops = {node.op for body in bodies for node in body}
    assert "Conv2D" in ops
    assert [op for op in ops if "PyFunc" in op or not hasattr(tf.raw_ops, op)] == []


@pytest.mark.filterwarnings("ignore:(?s).*tf.lite.Interpreter is deprecated")
@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_litert_agrees_with_the_model_at_any_batch_size(exports, preset):
    version, expected = exports[preset]
    encode = tf.lite.Interpreter(str(version / "encoder.tflite")).get_signature_runner()
    for rows in (1, 7):
        outputs = encode(images=IMAGES[:rows])
        assert {"cluster", "presence", "part_poses", "frame", "image_poses"} <= outputs.keys()
        assert_agree(outputs, expected, rows)
