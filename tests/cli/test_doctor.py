import keras
import pytest
import tensorflow as tf

from tf_caps.cli import doctor, main
from tf_caps.ops import backend


def lines(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_a_sound_installation_has_no_problem(capsys):
    assert main(["doctor"]) == 0
    expected = {f"ok keras {keras.__version__}", "ok back end fused", "No problems found."}
    assert expected <= set(lines(capsys))


def test_without_a_compiler_it_names_the_fix(capsys, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(backend, "_load", backend._load.__wrapped__)
    monkeypatch.setattr(backend.library, "ops", backend.library.ops.__wrapped__)
    assert main(["doctor"]) == 1
    found = lines(capsys)
    assert "Install g++" in found[found.index("PROBLEM compiler none that works") + 1]
    assert "PROBLEM back end reference, which is many times slower" in found


@pytest.mark.parametrize(
    ("error", "fix"),
    [(ImportError("libm is too old"), "pip check"), (ImportError(name="jax"), "KERAS_BACKEND")],
)
def test_a_broken_import_is_reported_not_raised(capsys, monkeypatch, error, fix):
    def fail():
        raise error

    monkeypatch.setattr(doctor, "import_tensorflow_quietly", fail)
    assert main(["doctor"]) == 1
    *_, state, advice, _, total = lines(capsys)
    assert state.startswith("PROBLEM imports ImportError") and fix in advice
    assert total == "1 problem found."


def test_what_is_optional_is_a_note(capsys, monkeypatch):
    which = doctor.shutil.which
    monkeypatch.setattr(doctor.shutil, "which", lambda name: name == "nvidia-smi" or which(name))
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setattr(doctor, "find_spec", lambda name: None)
    assert main(["doctor"]) == 0
    text = "\n".join(lines(capsys))
    assert "note extra: faces" in text and "note gpu" in text and "tensorflow[and-cuda]" in text
