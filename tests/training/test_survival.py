"""However a run is broken off, `resume` ends on the weights of an unbroken one."""

import errno
import io
import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from support.runs import (
    assert_same_weights,
    contents,
    start_python,
    steps_kept,
)
from support.toy import ToyCurriculum
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tf_caps.data import limits
from tf_caps.errors import TrainingError, UsageError
from tf_caps.training import Interrupted, train
from tf_caps.training.history import History

pytestmark = pytest.mark.usefixtures("images", "no_curves")


def interrupt(folder, settings, last_step, number=signal.SIGTERM, **options):
    """Trains until a real signal, raised just before `last_step`, stops the run."""
    write_row = History.write_row

    def write_row_and_signal(self, step, seconds):
        write_row(self, step, seconds)
        if step == last_step - 1:
            signal.raise_signal(number)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted) as caught:
        patch.setattr(History, "write_row", write_row_and_signal)
        train("toy", settings, run_dir=folder, **options)
    return caught.value


def assert_resumes_as(unbroken, folder):
    train(run_dir=folder, resume=True)
    assert_same_weights(folder, unbroken)
    ours, theirs = (pd.read_csv(path / "history.csv") for path in (folder, unbroken))
    pd.testing.assert_frame_equal(ours.drop(columns="seconds"), theirs.drop(columns="seconds"))
    assert ours["seconds"].is_monotonic_increasing
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("loss")
    assert [event.step for event in events] == ours["step"].tolist()


@pytest.fixture(scope="module")
def stopped_at_6(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped") / "run"
    interrupt(folder, {"data": images}, 6, checkpoint_every=0)
    return folder


@pytest.mark.parametrize("step", [3, 4, 8])  # the toy has a milestone at 4, and 8 steps
def test_a_signal_leaves_a_checkpoint_that_resumes_exactly(toy_run, images, tmp_path, step):
    handler = signal.getsignal(signal.SIGINT)
    error = interrupt(tmp_path, {"data": images}, step, signal.SIGINT)
    assert (error.signal_number, steps_kept(tmp_path)) == (signal.SIGINT, [step])
    assert signal.getsignal(signal.SIGINT) is handler
    assert_resumes_as(toy_run.path, tmp_path)


def test_a_milestone_after_the_last_step_acts_once(images, tmp_path):
    train("toy", {"data": images, "milestones": (8,)}, run_dir=tmp_path / "whole")
    plain = train("toy", {"data": images, "milestones": ()}, run_dir=tmp_path / "plain")
    copy = shutil.copytree(tmp_path / "whole", tmp_path / "copy")
    (copy / "model.keras").unlink()
    resumed = train(run_dir=copy, resume=True)
    assert_same_weights(copy, tmp_path / "whole")
    halved = plain.load_model().decoder.kernel.numpy() / 2
    assert (resumed.load_model().decoder.kernel.numpy() == halved).all()


def cut_short(content):
    return content[: len(content) // 2]


def with_a_number_changed(content):
    number = np.load(io.BytesIO(content))["model.dense.kernel"].tobytes()
    return content.replace(number, bytes([number[0] ^ 1]) + number[1:], 1)


@pytest.mark.parametrize("damage", [cut_short, with_a_number_changed])
def test_a_damaged_checkpoint_is_passed_over(toy_run, stopped_at_6, tmp_path, caplog, damage):
    folder = shutil.copytree(stopped_at_6, tmp_path / "moved")
    assert steps_kept(folder) == [4, 5, 6]
    newest = folder / "checkpoints" / "step-00000006.npz"
    newest.write_bytes(damage(newest.read_bytes()))
    with (folder / "history.csv").open("a") as history:
        history.write("7,0.5,1")
    with caplog.at_level("INFO", "tf_caps"):
        assert_resumes_as(toy_run.path, folder)
    assert "step-00000006.npz is damaged" in caplog.text
    assert "last good checkpoint, at step 5" in caplog.text


def test_without_a_checkpoint_the_run_starts_again(toy_run, stopped_at_6, tmp_path, caplog):
    folder = shutil.copytree(stopped_at_6, tmp_path / "run")
    shutil.rmtree(folder / "checkpoints")
    assert_resumes_as(toy_run.path, folder)
    assert "starts again from step 0" in caplog.text


def test_a_full_disk_stops_the_run_and_spoils_nothing(toy_run, images, tmp_path):
    def fsync_until_full(_):
        if steps_kept(tmp_path) == [1, 2]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fsync_until_full)
        with pytest.raises(TrainingError, match=r"No space left.*\n.*step 2 is kept.*--resume"):
            train("toy", {"data": images}, run_dir=tmp_path, checkpoint_every=0)
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2
    assert_resumes_as(toy_run.path, tmp_path)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("bad_term_at", "at step 3: balance is nan"), ("bad_gradient_at", "not finite after step 3")],
)
def test_what_is_not_finite_is_named_and_never_saved(images, tmp_path, fault, message):
    with pytest.raises(TrainingError, match=rf"{message}\.\nThe checkpoint of step 2 is kept"):
        train("toy", {"data": images, fault: 3}, run_dir=tmp_path, checkpoint_every=0)
    assert steps_kept(tmp_path) == [1, 2]


@pytest.mark.parametrize(
    ("request_", "stored"),
    [
        ({"settings": {"steps": 9}}, "steps=8"),
        ({"model": "scae"}, "model='toy'"),
        ({"preset": "paper"}, "preset='quick'"),
        ({"split": "validation"}, "split='test'"),
    ],
)
def test_resume_refuses_what_contradicts_the_run(stopped_at_6, request_, stored):
    before = contents(stopped_at_6)
    with pytest.raises(UsageError, match=f"was started with {stored}"):
        train(run_dir=stopped_at_6, resume=True, **request_)
    assert contents(stopped_at_6) == before


def test_resuming_a_complete_run_changes_nothing(toy_run, images, monkeypatch):
    monkeypatch.delattr(ToyCurriculum, "__init__")
    before = contents(toy_run.path)
    assert train("toy", {"data": images, "steps": 8}, run_dir=toy_run.path, resume=True) == toy_run
    assert contents(toy_run.path) == before


def test_real_processes_are_killed_locked_out_and_terminated(
    toy_run, images, tmp_path, start_command
):
    def start(number, *flags):
        # As this process has it: the command line would turn oneDNN on, which rounds differently.
        one_dnn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "")
        command = ["train", "--model=toy", f"--data={images}", f"--run-dir={tmp_path}", *flags]
        return start_command(*command, TOY_SIGNAL=str(number), TF_ENABLE_ONEDNN_OPTS=one_dnn)

    killed = start(signal.SIGKILL, "--checkpoint-every=0")
    assert killed.wait() == -signal.SIGKILL, killed.communicate()[0]
    assert pd.read_csv(tmp_path / "history.csv")["step"].tolist() == [1, 2, 3, 4]
    half_written = tmp_path / "checkpoints" / ".partial-1-step-00000005.npz"
    half_written.write_bytes(b"PK")

    paused = start(signal.SIGSTOP, "--resume")
    assert os.WIFSTOPPED(os.waitpid(paused.pid, os.WUNTRACED)[1]), paused.communicate()[0]
    with pytest.raises(UsageError, match="Another process is training"):
        train(run_dir=tmp_path, resume=True)
    paused.send_signal(signal.SIGTERM)
    paused.send_signal(signal.SIGCONT)
    output = paused.communicate()[0]
    assert paused.returncode == 128 + signal.SIGTERM
    assert "last good checkpoint, at step 4." in output
    assert "Interrupted after step 5. The checkpoint of step 5 is kept" in output
    ours = ("Found", "Resuming", "Running on", "Training", "Interrupted", "Continue with")
    assert [
        line for line in output.splitlines() if line.strip() and not line.startswith(ours)
    ] == []

    assert_resumes_as(toy_run.path, tmp_path)
    assert not half_written.exists()


def test_sigterm_ends_a_step_that_never_would():
    program = (
        "import os, time; from tf_caps.training import interrupts; interrupts.GRACE = 0.1\n"
        "with interrupts.StopRequest(): os.kill(os.getpid(), 15); time.sleep(100)"
    )
    with start_python("-c", program) as process:
        assert "Stopped in mid-step" in process.communicate()[0] and process.returncode == 143


@pytest.mark.parametrize(
    ("settings", "what"),
    [
        ({"width": 50_000}, "A model of this size"),
        ({"batch_size": 50_000}, "A batch of 50,000"),
        ({"batch_size": 2000, "width": 2000}, "One step"),
    ],
)
def test_what_cannot_fit_is_refused_before_it_runs(images, tmp_path, monkeypatch, settings, what):
    monkeypatch.setattr(limits, "memory", lambda: 2**23)
    with pytest.raises(UsageError, match=f"{what} needs at least"):
        train("toy", {"data": images} | settings, run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_900_000_parts_are_refused_before_their_weights_are_made(images, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 2**30)
    with pytest.raises(UsageError, match="A model of this size needs at least"):
        train("scae", {"data": images, "num_parts": 900_000}, run_dir=tmp_path / "run")
