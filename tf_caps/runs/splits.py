"""split.npz: the split in which a training had each image, so that held-out ones stay so."""

import functools
import io
import logging
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tf_caps.data.images.parts import digests_of
from tf_caps.data.split import SPLIT_NAMES, DataSet
from tf_caps.errors import UsageError
from tf_caps.models.family import Family, Metrics
from tf_caps.replacing import write_atomically

logger = logging.getLogger(__name__)

SPLIT = "split.npz"

Keys = dict[str, np.ndarray]  # by split, [n,2]: the digests of each image's content and name


def remember(folder: Path, data: Any) -> None:
    if keys := _keys(data):
        file = io.BytesIO()
        np.savez(file, **keys)  # type: ignore[arg-type]
        write_atomically(folder / SPLIT, file.getvalue())


def as_remembered(folder: Path, data: Any, is_own: bool = True) -> Any:
    """`data`, with each image in the split that the run in `folder` had it in.

    Data that was given anew counts as the run's own if it holds most of the run's images.
    Otherwise it keeps its splits, less the held-out images that the run was trained on.
    """
    if not (now := _keys(data)):
        return data
    if not (folder / SPLIT).is_file():
        if is_own:
            _warn_if_newer(Path(data.name), folder)
        return data
    before = _read(folder / SPLIT)
    if all(np.array_equal(before[name][:, 0], now[name][:, 0]) for name in SPLIT_NAMES):
        return data
    known, present = (np.concatenate(list(keys.values())) for keys in (before, now))
    if is_own or np.isin(known[:, 0], present[:, 0]).mean() > 0.5:
        return _restored(data, before, known, present)
    return _without_trained(data, before["train"][:, 0], now)


def scores(family: Family[Any, Any, Any], model: Any, data: Any, split: str) -> Metrics:
    """The family's scores on a split. They say so if none of it was held out."""
    metrics = family.evaluate(model, data, split)
    if not isinstance(data, DataSet) or data.called(split) == split:
        return metrics
    logger.warning("These scores are on training data, since nothing of it is held out.")
    return metrics | {"split": data.called(split)}


def _restored(data: Any, before: Keys, known: np.ndarray, present: np.ndarray) -> Any:
    """An image is known by its content, or by its name if its content is new."""
    rows = {tuple(pair): row for row, pair in enumerate(present.tolist())}
    by_content = {content: row for (content, _), row in rows.items()}
    old = set(known[:, 0].tolist())
    by_name = {name: row for (content, name), row in rows.items() if content not in old}

    def row_of(content: int, name: int) -> int:
        return rows.get((content, name), by_content.get(content, by_name.get(name, -1)))

    found = {
        name: np.array([row_of(*pair) for pair in own.tolist()], int)
        for name, own in before.items()
    }
    used = np.concatenate(list(found.values()))
    counts = {
        "new, and left out": len(
            rows.keys() - {tuple(pair) for pair in present[used[used >= 0]].tolist()}
        ),
        "gone": np.count_nonzero(used < 0),
        "altered": np.count_nonzero(present[used[used >= 0], 0] != known[used >= 0, 0]),
    }
    changes = ", ".join(f"{count:,} {how}" for how, count in counts.items() if count)
    said = f"The images of {data.name} have changed since the run began: {changes}."
    if empty := [name for name, own in found.items() if len(own) and own.max() < 0]:
        raise UsageError(
            f"{said} None of its {empty[0]} split is left. Put them back, or give other data "
            "with --data."
        )
    if changes:
        logger.warning("%s The run keeps to its own split.", said)
    every = functools.reduce(lambda a, b: a.joined(b), (getattr(data, n) for n in SPLIT_NAMES))
    return replace(data, **{name: every.subset(own[own >= 0]) for name, own in found.items()})


def _without_trained(data: Any, trained: np.ndarray, now: Keys) -> Any:
    """A split of nothing but trained images stays, and is called "training" from here on."""
    for name in ("validation", "test"):
        unseen = np.flatnonzero(~np.isin(now[name][:, 0], trained))
        if not (count := len(now[name]) - len(unseen)):
            continue
        if len(unseen):
            note = "Left out %d held-out images of %s (%s) that the run was trained on."
            logger.warning(note, count, data.name, name)
            data = replace(data, **{name: getattr(data, name).subset(unseen)})
        else:
            data = replace(data, trained_on=(*data.trained_on, name))
    return data


def _keys(data: Any) -> Keys:
    """Empty for data that the library makes up, which never changes."""
    keys = {}
    for name in SPLIT_NAMES:
        split: Any = getattr(data, name, None)
        if (digests := getattr(split, "digests", None)) is None:
            return {}
        names = getattr(split, "names", map(str, digests))
        inner = (each.removeprefix(Path(data.name).as_posix()).encode() for each in names)
        keys[name] = np.column_stack([digests, digests_of(inner)])
    return keys


def _read(file: Path) -> Keys:
    try:
        with np.load(file) as stored:
            return {name: stored[name].reshape(-1, 2) for name in SPLIT_NAMES}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise UsageError(f"{file} is damaged. Copy the run again, or delete that file.") from error


def _warn_if_newer(source: Path, folder: Path) -> None:
    """An older run has only its date to go by. A folder's date moves when a file comes or goes."""
    if source.is_absolute() and source.exists():
        places = [source, *(source.glob("**/") if source.is_dir() else ())]
        stamps = [file.stat().st_mtime for file in folder.glob("*.*") if file.is_file()]
        if max(place.stat().st_mtime for place in places) > max(stamps):
            logger.warning(
                "%s was changed or copied after this run, which does not list its images. If any "
                "came or went, the held-out ones are others now, and some were trained on.",
                source,
            )
