"""Reruns the tables of docs/ccae.md, and prints a line for each training."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_caps.data.constellations import SYNTHETIC, draw_scenes
from tf_caps.training import train


class Row(NamedTuple):
    preset: str
    settings: dict[str, Any]
    seeds: int = 1
    jitter: float = 0.0


ROWS = {
    "cpu": Row("cpu", {}, seeds=3),
    "quick": Row("quick", {}, seeds=3),
    "baseline": Row("quick", {"decoder": "points"}),
    "no-restarts": Row("cpu", {"restarts": 0}),
    "paper": Row("paper", {"steps": 1000}),
    "cpu-jitter-0.01": Row("cpu", {}, jitter=0.01),
    "cpu-jitter-0.03": Row("cpu", {}, jitter=0.03),
}


def write_jittered(path: Path, jitter: float) -> Path:
    random = np.random.default_rng(0)
    points, presence, labels = draw_scenes(60_000, random)
    assert labels is not None
    np.savez(path, points=random.normal(points, jitter), presence=presence, labels=labels)
    return path


def measure(row: Row, seed: int, folder: Path) -> str:
    data = write_jittered(folder / "scenes.npz", row.jitter) if row.jitter else SYNTHETIC
    began = time.process_time()
    settings = row.settings | {"seed": seed, "data": data}
    run = train("ccae", settings, preset=row.preset, run_dir=folder / "run")
    assert run is not None
    scores = ", ".join(f"{key} {value:.4f}" for key, value in run.metrics.items())
    return f"{scores}, {time.process_time() - began:.0f} CPU seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="default: all")
    for name in parser.parse_args().rows:
        for seed in range(ROWS[name].seeds):
            with tempfile.TemporaryDirectory() as folder:
                print(f"{name}, seed {seed}: {measure(ROWS[name], seed, Path(folder))}", flush=True)


if __name__ == "__main__":
    main()
