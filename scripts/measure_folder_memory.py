"""Prints the peak memory of loading a folder or zip and streaming one epoch, against its size."""

import argparse
import io
import multiprocessing
import resource
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

BATCH_SIZE = 256
CLASSES = 10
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


def peak_mib(source: str) -> float:
    """The peak resident memory of this process after one epoch over `source`."""
    from tf_caps.data import index_batches, load_images

    train = load_images(source).train
    batches = index_batches(len(train), BATCH_SIZE, seed=0).take(len(train) // BATCH_SIZE)
    for _ in batches.map(lambda step, indices: train.gather(indices)).prefetch(2):
        pass
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MIB


def peak_mib_in_new_process(source: str) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(peak_mib, source).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000])
    counts = parser.parse_args().counts
    print("| Files | Pixels as uint8 | Peak, folder | Peak, zip |\n|---|---|---|---|", flush=True)
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "images"
            write_folder(folder, count)
            sources = [str(folder), shutil.make_archive(str(folder), "zip", folder)]
            sizes = [count * np.prod(IMAGE_SHAPE) / MIB, *map(peak_mib_in_new_process, sources)]
        print(f"| {count:,} |", *(f"{size:.0f} MiB |" for size in sizes), flush=True)


if __name__ == "__main__":
    main()
