import shutil

import pytest
from support.books import write_pages


@pytest.fixture
def scans(tmp_path):
    return write_pages(tmp_path / "scans", [30, 31, 32], 8, with_text=False)


@pytest.fixture
def named(book_runs, tmp_path):
    return shutil.copytree(book_runs / "named", tmp_path / "run")
