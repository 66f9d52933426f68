import gc
import logging
import os
import shutil
import tempfile
from pathlib import Path

import filelock
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# A silent fallback to the reference back end would let every test of the op pass without it.
os.environ.setdefault("TF_CAPS_REQUIRE_FUSED", "1")
# The tests' models are tiny, so optimising their machine code costs more than it saves.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
# Where runs remember their data. Workers and commands inherit it from the first process.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _STATE = tempfile.TemporaryDirectory()
    os.environ["XDG_STATE_HOME"] = _STATE.name


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not part of the project."""
    folder = os.environ.get("TF_CAPS_REAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set TF_CAPS_REAL_DATA to a folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for all workers."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "tiny-runs"


@pytest.fixture(scope="session")
def book_runs(shared_folder):
    """Holds "alphabet", a run on the synthetic book, and "named", the same after `name`."""
    from support.books import SETTINGS, write_pages

    from tf_caps.tasks import name
    from tf_caps.training import train

    (folder := shared_folder / "book").mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / "lock"):
        if not (folder / "named/reader.npz").exists():
            train("pages", SETTINGS, run_dir=folder / "alphabet")
            shutil.copytree(folder / "alphabet", folder / "named")
            name(folder / "named", write_pages(folder / "transcribed", [20, 21], 12))
    return folder


@pytest.fixture(scope="session")
def tiny_run(shared_folder):
    """`tiny_run("scae")` is a finished run of `support.public.CASES`, which no test may change.

    Whichever worker first asks for one trains it.
    """
    from support.public import CASES, write_data
    from support.runs import untraced_steps

    from tf_caps.runs import Run
    from tf_caps.training import train

    def run(name):
        own, case = shared_folder / name, CASES[name]
        own.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(own / "lock"):
            if not (own / "run/report.html").exists():
                write_data(fresh := Path(tempfile.mkdtemp(dir=own)))
                shutil.rmtree(own / "run", ignore_errors=True)
                settings = case.settings | {"data": fresh / case.settings["data"], "steps": 4}
                with untraced_steps():
                    train(name, settings, run_dir=own / "run", checkpoint_every=0)
        return Run.open(own / "run")

    return run


@pytest.fixture(scope="module")
def unoptimised_graphs():
    """For graphs that run only a few times, which takes less long than optimising them."""
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `make test` has Playwright install."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def caplog(caplog):
    """Holds our log alone: what TensorFlow logs depends on the tests that ran before."""
    caplog.handler.addFilter(ours := logging.Filter("tf_caps"))
    yield caplog
    caplog.handler.removeFilter(ours)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Or a model's first weights would depend on which tests its worker ran before."""
    import keras

    keras.utils.set_random_seed(0)


def pytest_collection_modifyitems(items):
    """Files that train or start processes go first, so that no worker is left alone with one."""
    slow = ("test_workers", "test_learning", "test_photographs", "test_commands", "test_model")
    slow += ("test_compilation", "test_conformance", "test_sorting", "test_names", "test_contract")
    slow += ("test_reading", "test_browser")
    items.sort(key=lambda item: item.path.stem not in slow)


def pytest_collection_finish():
    """Tracing makes many objects, and each full collection would walk all of TensorFlow's."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
