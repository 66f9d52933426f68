"""The rule on replacing files."""

import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tf_caps.errors import UsageError
from tf_caps.replacing import LEDGER, Writer, is_ours

TABLE = Path("private/t.csv")


@pytest.fixture(autouse=True)
def a_table_of_ours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Writer().write(TABLE, "ours")


def edit_keeping_size_and_time():
    before = TABLE.stat()
    TABLE.write_text("mine")
    os.utime(TABLE, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        edit_keeping_size_and_time,
        lambda: TABLE.with_name(LEDGER).unlink(),
        lambda: TABLE.with_name(LEDGER).write_bytes(b"\xff damaged"),
    ],
)
def test_a_changed_file_or_a_lost_ledger_needs_overwrite(change):
    change()
    before = TABLE.read_text()
    with pytest.raises(UsageError, match="--overwrite"):
        Writer().write(TABLE, "new")
    assert TABLE.read_text() == before and not is_ours(TABLE)
    Writer(overwrite=True).write(TABLE, "new")
    Writer().write(TABLE, "newer")
    assert TABLE.read_text() == "newer"


def test_a_copied_folder_is_ours_and_a_file_kept_under_another_name_is_not():
    shutil.copytree("private", "copy")
    shutil.copy(TABLE, "private/kept.csv")
    assert is_ours("copy/t.csv") and not is_ours("private/kept.csv")
    assert set(Path("copy", LEDGER).read_text()) <= set("0123456789abcdef \n")


def test_an_edit_during_the_work_is_kept():
    with pytest.raises(UsageError, match="--overwrite"), Writer().writing(TABLE) as partial:
        partial.write_text("new")
        TABLE.write_text("mine")
    assert TABLE.read_text() == "mine"
    assert {path.name for path in TABLE.parent.iterdir()} == {TABLE.name, LEDGER}


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_link_and_the_mode_stay(mode):
    TABLE.chmod(mode)
    (link := Path("link.csv")).symlink_to(TABLE)
    with Writer().writing(link) as partial:
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
        partial.write_text("new")
    assert link.is_symlink() and TABLE.read_text() == "new"
    assert stat.S_IMODE(TABLE.stat().st_mode) == mode


def test_an_input_is_never_replaced():
    (photo := Path("private/a.png")).write_text("a photo")
    Path("link.png").symlink_to(photo)
    for inputs, target in ((["private"], photo), ([photo], "link.png"), ([TABLE], TABLE)):
        with pytest.raises(UsageError, match="never replaced"):
            Writer(True, inputs).check(Path(target))
    for text in ("an overlay", "the next"):
        Writer(inputs=["private"]).write(Path("private/b.png"), text)


def test_what_cannot_be_written_is_refused_beforehand(monkeypatch):
    os.mkfifo("pipe.csv")
    Path("loop.csv").symlink_to("loop.csv")
    for path, words in {
        "private": "a folder",
        "pipe.csv": "no ordinary file",
        "loop.csv": "no ordinary file",
        "private/t.csv/a/b.csv": "is a file",
    }.items():
        with pytest.raises(UsageError, match=words):
            Writer(overwrite=True).check(Path(path))
    monkeypatch.setattr(os, "access", lambda *_: False)  # no mode stops root
    with pytest.raises(UsageError, match="read-only"):
        Writer().check(Path("new/t.csv"))


def test_writers_at_once_lose_no_entry_and_only_one_gets_a_new_name():
    def work(number):
        Writer().write(Path(f"shared/{number}.csv"), str(number))
        return Writer().add(Path("shared/one.png"), b"%d" % number)

    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(work, range(64)))
    assert sum(won) == 1 and Path("shared/one.png").read_text() == str(won.index(True))
    assert sum(map(is_ours, Path("shared").iterdir())) == 65
