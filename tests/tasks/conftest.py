import shutil
from pathlib import Path

import pytest
from support.runs import images, no_curves  # noqa: F401

from tf_caps import models
from tf_caps.training import train


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def trained_sorters():
    """Holds the one run of `run`, which can be trained only while the family is registered."""
    return []


@pytest.fixture
def run(trained_sorters, images, no_curves, in_empty_folder, monkeypatch, tmp_path_factory):  # noqa: F811
    """A test's own copy of a run of the toy sorter."""
    monkeypatch.setitem(models._FAMILIES, "toy_sorter", "support.toy_sorter:ToySorter")
    if not trained_sorters:
        folder = tmp_path_factory.mktemp("sorter") / "run"
        trained_sorters.append(train("toy_sorter", {"data": images}, run_dir=folder))
    return shutil.copytree(trained_sorters[0], Path("run"))
