"""Prints the time and peak memory of loading data and streaming one epoch, against its size."""

import argparse
import io
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

BATCH_SIZE = 256
CLASSES = 10
LABELS = 40
IMAGE_SHAPE = (32, 32, 3)
MIB = 2**20


def write_folder(folder: Path, count: int) -> None:
    """Synthetic noise, one picture to a class: the content has no bearing on memory."""
    for label in range(CLASSES):
        png = io.BytesIO()
        noise = np.random.default_rng(label).integers(0, 256, IMAGE_SHAPE, np.uint8)
        Image.fromarray(noise).save(png, "PNG")
        (folder / str(label)).mkdir(parents=True)
        for index in range(label, count, CLASSES):
            (folder / str(label) / f"{index:07}.png").write_bytes(png.getvalue())


def write_table(folder: Path) -> Path:
    files = pd.Index([path.name for path in folder.glob("*/*.png")], name="file")
    labels = np.random.default_rng(0).integers(0, 2, (len(files), LABELS))
    pd.DataFrame(labels, files).add_prefix("label_").to_csv(folder / "labels.csv")
    return folder / "labels.csv"


def cost(source: Path) -> str:
    """The seconds of loading `source` and one epoch over it, and the peak memory of the process."""
    from tf_caps.data import index_batches, load_faces, load_images

    start = time.monotonic()
    if source.suffix == ".csv":
        train = load_faces(str(source), IMAGE_SHAPE[0]).train.images
    else:
        train = load_images(str(source)).train
    batches = index_batches(len(train), BATCH_SIZE, seed=0).take(len(train) // BATCH_SIZE)
    for _ in batches.map(lambda step, indices: train.gather(indices)).prefetch(2):
        pass
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MIB
    return f"{time.monotonic() - start:.0f} s, {peak:.0f} MiB"


def cost_in_new_process(source: Path) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(cost, source).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000])
    counts = parser.parse_args().counts
    print(f"| Files | Pixels as uint8 | Folder | Zip | Faces with {LABELS} labels |")
    print("|---|---|---|---|---|", flush=True)
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "images"
            write_folder(folder, count)
            archive = Path(shutil.make_archive(str(folder), "zip", folder))
            costs = list(map(cost_in_new_process, [folder, archive, write_table(folder)]))
        pixels = f"{count * np.prod(IMAGE_SHAPE) / MIB:.0f} MiB"
        print(f"| {count:,} | {pixels} | {' | '.join(costs)} |", flush=True)
