"""The section that times a book from its scans to its text, as whole commands."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from experiments.benchmark.table import Row, Table
from experiments.books import Trial, tesseract
from tf_caps.documents import synthetic
from tf_caps.documents.book import Leaf

_PAGES, _FEW = 93, 9
_TINY = ["--steps=2", "--set", "sample_columns=20000", "num_clusters=40"]


def synthetic_book(small: bool) -> Table:
    with tempfile.TemporaryDirectory() as name:
        for seed in range(3 if small else _PAGES):
            lines, file = synthetic.prose(seed), Path(name) / f"{seed}.png"
            Image.fromarray(synthetic.printed(lines, seed)).save(file)
            file.with_suffix(".gt.txt").write_text("\n".join(lines))
        return timed(Trial(Path(name), Path(name) / "run"), "eng", _TINY * small)


def timed(trial: Trial, language: str, flags: Sequence[str] = ()) -> Table:
    """Tesseract's rows are left out if it is not installed."""
    leaves, costs = trial.book.leaves, {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run, text = folder / "run", f"--text={folder}/text"
        train = _cost(
            "train", "--model=pages", f"--data={trial.source}", f"--run-dir={run}", *flags
        )
        naming = _cost("name", run, _saved(trial.transcribed, folder / "transcribed"))
        costs[f"`predict` of {len(leaves)} pages"] = _cost("predict", run, trial.source, text)
        few = _saved(leaves[:: max(len(leaves) // _FEW, 1)][:_FEW], folder / "few")
        costs[f"`predict` of {_FEW} pages at most"] = _cost("predict", run, few, f"{text}-of-few")
    for workers in sorted({1, os.cpu_count() or 1}) if shutil.which("tesseract") else ():
        with ThreadPoolExecutor(workers) as pool:
            seconds = sum(own for _, own in pool.map(lambda x: tesseract(x, language), leaves))
        costs[f"Tesseract, {workers} page(s) at a time"] = 1000 * seconds / workers, None
    costs |= {"`train`": train, "`name` with two pages": naming}
    first, _ = next(iter(costs.values()))
    rows = [Row(name, ms, ms, ms, 1, peak, ms / first) for name, (ms, peak) in costs.items()]
    return Table("A book", "Each is one run of whole processes, with their start.", rows)


def _cost(*words: object) -> tuple[float, float | None]:
    """A command's milliseconds, and the most megabytes that it held."""
    program = f"from tf_caps.cli import main; exit(main({list(map(str, words))}))"
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), str(words))
    return 1000 * (time.perf_counter() - start), usage.ru_maxrss / 1000


def _saved(leaves: Sequence[Leaf], folder: Path) -> Path:
    folder.mkdir()
    for number, leaf in enumerate(leaves):
        leaf.opener().save(folder / f"{number}.png")
        text = "\n".join(line.text for line in leaf.written() or ())
        (folder / f"{number}.gt.txt").write_text(text, "utf-8")
    return folder
