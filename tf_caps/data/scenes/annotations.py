"""Boxes and transcriptions that lie beside the pictures of scenes."""

import json
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tf_caps.data.listing import Read, list_files
from tf_caps.data.scenes.pictures import BOX
from tf_caps.data.tables import sheets
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

_TEXT = ".gt.txt"
SUFFIXES = (".json", ".csv", ".tsv", ".xlsx", _TEXT)
_COLUMNS = ["file", "class", *BOX]
_SYNONYMS = {
    **dict.fromkeys(["filename", "file_name", "image", "path"], "file"),
    **dict.fromkeys(["label", "category", "kind"], "class"),
    **{"w": "width", "h": "height"},
}
_CORNERS = ["xmin", "ymin", "xmax", "ymax"]


def read(
    source: Path, names: Sequence[str], encoding: str = "utf-8"
) -> tuple[pd.DataFrame | None, dict[str, str]]:
    """The `boxes` and `texts` of a `SceneSet` whose pictures have these `names`."""
    paths, fetch = list_files(source, SUFFIXES)
    texts = [path for path in paths if path.lower().endswith(_TEXT)]
    tables = []
    for path in sorted(set(paths) - set(texts)):
        table = (
            _coco(path, fetch) if path.lower().endswith(".json") else _table(path, fetch, encoding)
        )
        if table is None:
            logger.warning(
                "Left out %s: it is neither COCO JSON nor has the columns %s.",
                path,
                ", ".join(_COLUMNS),
            )
        else:
            tables.append(_with_pictures(table, path, names))
    return pd.concat(tables) if tables else None, _transcriptions(texts, fetch, names)


def _table(path: str, fetch: Read, encoding: str) -> pd.DataFrame | None:
    cells = sheets.read_cells(path, fetch, encoding=encoding)
    for number, row in cells.head(10).iterrows():  # a title may stand above the header
        header = [_SYNONYMS.get(name, name) for name in row.str.lower().str.replace(" ", "_")]
        places = _CORNERS if set(_CORNERS) <= set(header) else BOX
        if {"file", *places} <= set(header):
            if twice := [name for name in ("file", "class", *places) if header.count(name) > 1]:
                raise UsageError(f"{path} has two columns for {twice[0]}. Remove or rename one.")
            table = cells.set_axis(header, axis=1)[cells.index > number]
            if unused := [name for name in header if name not in ("file", "class", *places)]:
                logger.info("Not using the columns %s of %s.", ", ".join(unused), path)
            table = table[(table[places] != "").any(axis=1)]  # a picture with no object
            boxes = _numbers(table[places], path).set_axis(BOX, axis=1)
            if places is _CORNERS:
                boxes[BOX[2:]] -= boxes[BOX[:2]].to_numpy()
            return boxes.assign(file=table["file"], **{"class": table.get("class", "")})
    return None


def _numbers(cells: pd.DataFrame, path: str) -> pd.DataFrame:
    marks = ",." if cells.map(lambda cell: "," in cell).any(axis=None) else ","
    if len(grouped := cells[cells.map(lambda cell: cell[-4:-3] in tuple(marks)).any(axis=1)]):
        raise UsageError(
            f"In row {grouped.index[0]} of {path}, a mark may part thousands or decimals. "
            "Write no mark for thousands, and a point for decimals."
        )
    numbers = cells.apply(lambda each: pd.to_numeric(each.str.replace(",", "."), "coerce"))
    if len(bad := numbers[~(numbers.abs() < float("inf")).all(axis=1)]):
        raise UsageError(
            f"Row {bad.index[0]} of {path} has a box that is not four numbers. Mend it."
        )
    return numbers.astype(float)


def _coco(path: str, fetch: Read) -> pd.DataFrame | None:
    try:
        content = json.loads(fetch(path))
        if not (isinstance(content, dict) and {"images", "annotations"} <= content.keys()):
            return None
        pictures = {each["id"]: each["file_name"] for each in content["images"]}
        classes = {each["id"]: str(each["name"]) for each in content.get("categories", ())}
        rows = [
            (
                pictures[each["image_id"]],
                classes.get(each["category_id"], str(each["category_id"])),
                *map(float, each["bbox"]),
            )
            for each in content["annotations"]
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(
            f"Cannot read {path} as COCO JSON ({error!r}). Mend or remove it."
        ) from None


def _with_pictures(table: pd.DataFrame, path: str, names: Sequence[str]) -> pd.DataFrame:
    """Replaces each "file" by the name of the one picture whose path ends most like it."""
    by_last, folder = defaultdict(list), _steps(path)[:-1]
    for name in names:
        by_last[_steps(name)[-1]].append(name)

    def picture(file: str) -> str | None:
        steps = _steps(file)
        found = by_last.get(steps[-1], [])
        for ending in (steps, folder + steps):
            found = [name for name in found if _steps(name)[-len(ending) :] == ending] or found
        if len(found) > 1:
            raise UsageError(
                f"{file} in {path} could be {found[0]} or {found[1]}. Give more of its path."
            )
        return found[0] if found else None

    pictures = table["file"].map({file: picture(file) for file in table["file"].unique()})
    if len(lost := table["file"][pictures.isna()]):
        logger.warning(
            "Left out %d boxes of %s whose pictures are missing, such as %r.",
            len(lost),
            path,
            lost.iloc[0],
        )
    return table.assign(file=pictures).dropna(subset="file")[_COLUMNS]


def _steps(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).lower().replace("\\", "/").split("/")


def _transcriptions(paths: Sequence[str], fetch: Read, names: Sequence[str]) -> dict[str, str]:
    """NAME.gt.txt belongs to NAME.png, and to NAME.bin.png."""
    waiting, texts = {path[: -len(_TEXT)]: path for path in paths}, {}
    for name in names:
        stem = name.rpartition(".")[0]
        if path := waiting.get(stem) or waiting.get(stem.rpartition(".")[0]):
            try:
                texts[name] = unicodedata.normalize("NFC", fetch(path).decode("utf-8-sig"))
            except ValueError as error:
                raise UsageError(
                    f"Cannot read {path} ({error}). Save it as UTF-8, or remove it."
                ) from None
    if len(texts) < len(paths):
        logger.warning("Left out %d transcriptions that have no picture.", len(paths) - len(texts))
    return texts
