import pytest
from support.runs import images, no_curves, toy_run  # noqa: F401


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
