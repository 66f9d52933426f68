"""The data of a run, which the run itself holds if it was given as arrays."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tf_caps.data.images import sources
from tf_caps.errors import UsageError
from tf_caps.migrations import format_1_data
from tf_caps.runs.record import Record

#: As the setting `data`: the run's own file of arrays.
ARRAYS = "<arrays>"
ARRAYS_FILE = "data.npz"


def load_data(record: Record, folder: Path | None) -> Any:
    """`folder` is where the run's own arrays lie."""
    config, skip = record.config, record.options.skip_unreadable
    if record.options.format_1_data:
        with sources.paths_read_by(format_1_data.read_path):
            return record.family.load_data(config, skip)
    if config.data != ARRAYS:
        return record.family.load_data(config, skip)
    if folder is None:
        raise UsageError("The arrays of a run stay with it. Give this training data of its own.")
    data = record.family.load_data(replace(config, data=str(folder / ARRAYS_FILE)), skip)
    return replace(data, name=ARRAYS)


def is_arrays(data: object) -> bool:
    return isinstance(data, Mapping | list | tuple) or hasattr(data, "__array__")


def write_arrays(data: Any, folder: Path) -> None:
    """`data` is images, a pair of images and labels, or arrays by the keys of an .npz."""
    if isinstance(data, tuple) and len(data) == 2:
        data = dict(zip(("images", "labels"), data, strict=True))
    try:
        named = data if isinstance(data, Mapping) else {"images": data}
        arrays = {str(key): np.asarray(each) for key, each in named.items()}
        if any(each.dtype.hasobject for each in arrays.values()):
            raise ValueError("NumPy would pickle these")
        np.savez(folder / ARRAYS_FILE, **arrays)  # type: ignore[arg-type]
    except ValueError:
        raise UsageError(
            "data must be a name, a path, or plain arrays in which all images have one size. "
            "Resize the images, or save them as files in a folder."
        ) from None
