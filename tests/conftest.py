import gc
import logging
import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# A silent fallback to the reference back end would let every test of the op pass without it.
os.environ.setdefault("TF_CAPS_REQUIRE_FUSED", "1")
# The tests' models are tiny, so optimising their machine code costs more than it saves.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not part of the project."""
    folder = os.environ.get("TF_CAPS_REAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set TF_CAPS_REAL_DATA to a folder of real data sets")
    return Path(folder)


@pytest.fixture
def caplog(caplog):
    """Holds our log alone: what TensorFlow logs depends on the tests that ran before."""
    caplog.handler.addFilter(ours := logging.Filter("tf_caps"))
    yield caplog
    caplog.handler.removeFilter(ours)


def pytest_collection_modifyitems(items):
    """Files that train or start processes go first, so that no worker is left alone with one."""
    slow = ("test_workers", "test_learning", "test_photographs", "test_commands", "test_model")
    slow += ("test_compilation", "test_conformance", "test_sorting", "test_names")
    items.sort(key=lambda item: item.path.stem not in slow)


def pytest_collection_finish():
    """Tracing makes many objects, and each full collection would walk all of TensorFlow's."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
