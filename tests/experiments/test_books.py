"""The command that measures whole books."""

import shutil
import sys

import pytest
from support.books import write_pages

from experiments.books import Trial
from experiments.commands import measure_pages


def test_the_pages_that_teach_are_not_scored(tmp_path):
    trial = Trial(write_pages(tmp_path / "book", range(5), 2), tmp_path / "run")
    assert len(trial.transcribed) == 2
    assert sorted(x.name for x in trial.transcribed + trial.scored) == [
        leaf.name for leaf in trial.book.leaves
    ]


@pytest.mark.slow
def test_a_taught_reader_beats_a_plain_one(book_runs, tmp_path, monkeypatch, capsys):
    shutil.copytree(book_runs / "alphabet", tmp_path / "runs/book")
    book = write_pages(tmp_path / "book", range(30, 33), 10)
    words = [str(book), f"--output={tmp_path}/runs", "--plain", "--named"]
    monkeypatch.setattr(sys, "argv", ["measure_pages", *words])
    measure_pages.main()
    keys, _, values = (line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines())
    row = {key.strip(): value for key, value in zip(keys, values, strict=True)}
    assert float(row["taught"]) < min(float(row["plain"]), 0.1) and float(row["named"]) < 0.1
