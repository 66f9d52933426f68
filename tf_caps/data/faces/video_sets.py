"""BP4D, BP4D+ and DISFA: action units for the frames of videos, in folds that share no subject."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tf_caps.data.faces.face_files import Contents, Listing, stem
from tf_caps.data.tables import label_table, labels
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

FOLDS = 3

# The folds in the code of ME-GraphAU.
_BP4D_FOLDS = (
    "f001 f002 f008 f009 f010 f016 f018 f023 m001 m004 m007 m008 m012 m014",
    "f003 f005 f011 f013 f020 f022 m002 m005 m010 m011 m013 m016 m017 m018",
    "f004 f006 f007 f012 f014 f015 f017 f019 f021 m003 m006 m009 m015",
)
_DISFA_FOLDS = (
    "sn001 sn002 sn009 sn010 sn016 sn026 sn027 sn030 sn032",
    "sn006 sn011 sn012 sn013 sn018 sn021 sn024 sn028 sn031",
    "sn003 sn004 sn005 sn007 sn008 sn017 sn023 sn025 sn029",
)
_SUBJECTS_PER_VALIDATION_SUBJECT = 8

_BP4D_TABLE = re.compile(r"([fm]\d{3})_(t\d+)")
_BP4D_VIDEO = re.compile(r"([fm]\d{3})[/_](t\d+)(?!\d)")
_BP4D_UNIT = re.compile(r"(?:au)?0*([1-9]\d*)(?:\.0+)?")
_DISFA_TABLE = re.compile(r"(sn\d{3})_au(\d+)")
_DISFA_VIDEO = re.compile(r"(sn\d{3})")
_DISFA_PRESENT = {str(intensity): str(int(intensity >= 2)) for intensity in range(6)}
_FRAME = re.compile(r"(\d+)\D*$")

Video = tuple[str, ...]  # its subject, and in BP4D its task


def matches(contents: Contents) -> bool:
    """Whether tables are there that are named as those of BP4D or DISFA are."""
    return bool(_tables(contents, _BP4D_TABLE) or _tables(contents, _DISFA_TABLE))


def read(contents: Contents, wanted: Sequence[str], fold: int) -> Listing:
    """The coded frames that are present, with the subjects of `fold` as the test part."""
    contents.require_images()
    if _tables(contents, _BP4D_TABLE):
        coded, folds = _read_bp4d(contents), _BP4D_FOLDS
        images = _frame_images(contents, _BP4D_VIDEO, lambda path: True)
        example = "F001/T1/0001.jpg"
    else:
        coded, folds = _read_disfa(contents), _DISFA_FOLDS
        images = _frame_images(contents, _DISFA_VIDEO, lambda path: "right" not in path)
        example = "SN001/0001.jpg"
        is_from_zero = any(0 in frames for frames in images.values())
        if is_from_zero and not any((table["frame"] == 0).any() for table in coded.values()):
            images = {v: {n + 1: path for n, path in own.items()} for v, own in images.items()}

    cells = pd.concat(coded.values()).drop(columns="frame").fillna("9")
    cells = cells[sorted(cells)].rename(columns="AU{}".format)
    label_names, values = labels.decode(cells, wanted, str(contents.source))
    frames = [(video, frame) for video, table in coded.items() for frame in table["frame"]]
    paths = np.array([images.get(video, {}).get(frame, "") for video, frame in frames], object)
    rows = np.flatnonzero(paths != "")
    if not len(rows):
        raise UsageError(
            f"No coded frame has an image in {contents.source}. Save frames as in {example}."
        )
    if len(rows) < len(paths):
        logger.warning("Only %d of the %d coded frames have an image.", len(rows), len(paths))
    subjects = [frames[row][0][0] for row in rows]
    split_of = _divide(set(subjects), {video[0] for video in coded}, folds, fold)
    splits = np.array([split_of[subject] for subject in subjects])
    return Listing(label_names, paths[rows].tolist(), values[rows], splits, final=True)


def _tables(contents: Contents, pattern: re.Pattern[str]) -> dict[tuple[str, ...], str]:
    """The tables whose names fit `pattern`, by its groups."""
    found: dict[tuple[str, ...], str] = {}
    # BP4D+ has tables of other things under the same names.
    coded = [path for path in contents.tables if "au_occ" in map(str.lower, contents.steps(path))]
    for path in coded or contents.tables:
        if match := pattern.fullmatch(stem(path)):
            _add_once(found, match.groups(), path)
    return found


def _add_once(found: dict, key: object, path: str) -> None:
    if found.setdefault(key, path) != path:
        raise UsageError(f"{found[key]} and {path} stand for the same thing. Remove one of them.")


def _frame_images(
    contents: Contents, video: re.Pattern[str], is_used: Callable[[str], bool]
) -> dict[Video, dict[int, str]]:
    """For each video, its images by the last number in their names."""
    found: dict[Video, dict[int, str]] = defaultdict(dict)
    for path in contents.images:
        inner = "/".join(contents.steps(path)).lower()
        if (
            (match := video.search(inner))
            and (frame := _FRAME.search(stem(path)))
            and is_used(inner)
        ):
            _add_once(found[match.groups()], int(frame[1]), path)
    return found


def _read_bp4d(contents: Contents) -> dict[Video, pd.DataFrame]:
    """For each video, a column `frame` and a column of codes for each unit's number."""
    coded = {}
    for video, path in _tables(contents, _BP4D_TABLE).items():
        cells = contents.cells(path)
        cells = cells[(cells != "").sum(axis=1) > 1]  # without a title
        header = cells.iloc[0, 1:] if len(cells) else []
        found = [_BP4D_UNIT.fullmatch(labels.key(name)) for name in header]
        units = [int(match[1]) for match in found if match]
        if not units or len(set(units)) < len(found):
            raise UsageError(
                f"{path} needs a header that gives, after the frame's column, a different action "
                "unit for each column, such as 0,1,2,4. Copy it again."
            )
        coded[video] = _with_frames(path, cells.iloc[1:], units)
    return coded


def _read_disfa(contents: Contents) -> dict[Video, pd.DataFrame]:
    """As `_read_bp4d`. DISFA has a file for each unit, of intensities with no header."""
    columns: dict[Video, list[pd.DataFrame]] = defaultdict(list)
    for (subject, number), path in _tables(contents, _DISFA_TABLE).items():
        cells, unit = contents.cells(path), int(number)
        if cells.shape[1] != 2:
            raise UsageError(f"Each row of {path} must be frame,intensity. Copy it again.")
        table = _with_frames(path, cells, [unit])
        if len(wrong := table[unit][~table[unit].isin(_DISFA_PRESENT)]):
            raise UsageError(
                f"The intensity is {wrong.iloc[0][:40]!r} in {labels.place(wrong.index[0])}. "
                "Write a whole number from 0 to 5."
            )
        columns[subject,].append(table.set_index("frame")[unit].map(_DISFA_PRESENT))
    return {
        video: label_table.with_places(video[0], pd.concat(units, axis=1).reset_index())
        for video, units in columns.items()
    }


def _with_frames(path: str, cells: pd.DataFrame, units: list[int]) -> pd.DataFrame:
    table = label_table.with_places(path, cells).set_axis(["frame", *units], axis=1)
    frames = pd.to_numeric(table["frame"], errors="coerce")
    if len(wrong := table["frame"][(frames % 1 != 0) | frames.duplicated()]):
        raise UsageError(
            f"The frame is {wrong.iloc[0][:40]!r} in {labels.place(wrong.index[0])}. "
            "Start each row with a frame number of its own."
        )
    return table.assign(frame=frames.astype(np.int64))


def _divide(present: set[str], coded: set[str], folds: Sequence[str], fold: int) -> dict[str, str]:
    """Each subject's split. They take turns if the published folds lack some, as in BP4D+."""
    if coded <= set(" ".join(folds).split()):
        test = present.intersection(folds[fold].split())
    else:
        test = present.intersection(sorted(coded)[fold::FOLDS])
    others = sorted(present - test)
    if not test or len(others) == 1:
        raise UsageError(
            f"Fold {fold} has {len(test)} subject(s) to test and leaves {len(others)} for training "
            "and validation, which need one each. Choose another fold, or add subjects."
        )
    validation = others[::-_SUBJECTS_PER_VALIDATION_SUBJECT]
    parts = {"train": others, "validation": validation, "test": test}
    return {subject: split for split, subjects in parts.items() for subject in subjects}
