"""Two real worker processes, which talk over loopback."""

import json
import re
import signal
import socket

import pytest
from support.runs import assert_same_weights, steps_kept


@pytest.fixture
def run_workers(images, tmp_path, start_command):
    """Gives each worker's exit code and output. The second signals itself after step 4."""

    def run(number, *flags, attempts=1):
        with socket.socket() as one, socket.socket() as other:
            for free in (one, other):
                free.bind(("127.0.0.1", 0))
            cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (one, other)]}
        command = ["train", "--model=toy", f"--data={images}", "--strategy=multi_worker", *flags]
        workers = [
            start_command(
                *command,
                f"--run-dir={tmp_path / name}",  # as on machines that share no disk
                attempts=attempts,
                TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": i}}),
                TOY_SIGNAL=str(number * i),
            )
            for i, name in enumerate(["chief", "other"])
        ]
        outputs = [worker.communicate(timeout=600)[0] for worker in workers]
        return [worker.returncode for worker in workers], outputs

    return run


@pytest.mark.slow
def test_workers_resume_after_one_is_killed_and_stop_together(toy_run, tmp_path, run_workers):
    codes, outputs = run_workers(signal.SIGKILL, "--checkpoint-every=0")
    assert codes == [1, -signal.SIGKILL], outputs
    assert "Another worker has stopped" in outputs[0]
    kept = steps_kept(tmp_path / "chief")[-1]

    codes, outputs = run_workers(signal.SIGTERM, "--resume", attempts=2)
    assert codes == [0, 0], outputs
    assert all("Interrupted after step 5." in output for output in outputs)
    assert re.findall(r"last good checkpoint, at step (\d+)", outputs[0]) == [str(kept), "5"]
    assert not (tmp_path / "other").exists()
    assert_same_weights(tmp_path / "chief", toy_run.path, tolerance=1e-5)
