"""Boxes and transcriptions that lie beside the pictures of scenes."""

import contextlib
import io
import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pycocotools import mask
from pycocotools.coco import COCO

from tf_caps.data import summary, text_files
from tf_caps.data.listing import Files, Read, composed, ending
from tf_caps.data.scenes.pictures import BOX, BOX_COLUMNS
from tf_caps.data.tables import image_names, sheets
from tf_caps.errors import UsageError

_TEXT = ".gt.txt"
_TABLES = (".json", ".csv", ".tsv", ".xlsx")
SUFFIXES = (*_TABLES, _TEXT)
_SYNONYMS = {
    **dict.fromkeys(["filename", "file_name", "image", "path"], "file"),
    **dict.fromkeys(["label", "category", "kind"], "class"),
    **{"w": "width", "h": "height", "iscrowd": "crowd"},
}
_YES = ("1", "1.0", "true", "yes")
_CORNERS = ["xmin", "ymin", "xmax", "ymax"]


def read_boxes(found: Files, names: Sequence[str], encoding: str) -> pd.DataFrame | None:
    """The `boxes` of a `SceneSet` whose pictures have these `names`. Adds to `found.left_out`."""
    index, tables = image_names.ImageIndex(names, found.steps), []
    for path in ending(found.paths, _TABLES):
        is_json = path.lower().endswith(".json")
        table = _coco(path, found.read) if is_json else _table(path, found, encoding)
        if table is None:
            found.left_out.append(
                f"{path}, which is neither COCO JSON nor has the columns file, {', '.join(BOX)}"
            )
            continue
        table = table.astype({"crowd": bool} | dict.fromkeys(BOX, float))
        is_box = np.isfinite(table[BOX]).all(axis=1) & (table[BOX[2:]] >= 0).all(axis=1)
        if not is_box.all():
            raise UsageError(
                f"{'Annotation' if is_json else 'Row'} {is_box.idxmin()} of {path} has a box that "
                "is not four numbers, or whose size is negative. Mend it."
            )
        pictures = table["file"].map({f: _picture(index, f, path) for f in set(table["file"])})
        lost = table["file"][pictures == ""].tolist()
        found.left_out += summary.some(lost, f"annotation in {path} whose picture is missing")
        tables.append(table.assign(file=pictures)[pictures != ""][BOX_COLUMNS])
    return pd.concat(tables, ignore_index=True) if tables else None


def read_texts(found: Files, names: Sequence[str]) -> dict[str, str]:
    paths = ending(found.paths, (_TEXT,))
    beside, texts = text_files.beside(names, paths, [_TEXT]), {}
    for name, path in beside.items():
        try:
            texts[name] = composed(text_files.decoded(path, found.read(path)))
        except OSError as error:
            raise UsageError(f"Cannot read {path} ({error}). Mend or remove it.") from None
    unused = sorted(set(paths).difference(beside.values()))
    found.left_out += summary.some(unused, "transcription with no picture")
    return texts


def _picture(index: image_names.ImageIndex, file: str, table: str) -> str:
    """Tools for labelling put folders of their own before a name, as another machine would."""
    folder = table[: table.rfind("/") + 1]
    return image_names.only(index.find(file, folder) or index.find(f"/{file}", folder), file, table)


def _table(path: str, found: Files, encoding: str) -> pd.DataFrame | None:
    cells = sheets.read_cells(path, found.read, encoding=encoding)
    for number, row in cells.head(10).iterrows():  # a title may stand above the header
        header = [_SYNONYMS.get(name, name) for name in row.str.lower().str.replace(" ", "_")]
        places = _CORNERS if set(_CORNERS) <= set(header) else BOX
        if {"file", *places} <= set(header):
            used = ("file", "class", "crowd", *places)
            if twice := [name for name in used if header.count(name) > 1]:
                raise UsageError(f"{path} has two columns for {twice[0]}. Remove or rename one.")
            table = cells.set_axis(header, axis=1)[cells.index > number]
            if unused := [name for name in header if name not in used]:
                found.left_out.append(f"the columns {', '.join(unused)} of {path}")
            table = table[(table[places] != "").any(axis=1)]  # a picture with no object
            boxes = _numbers(table[places], path).set_axis(BOX, axis=1)
            if places is _CORNERS:
                boxes[BOX[2:]] -= boxes[BOX[:2]].to_numpy()
            boxes["class"] = table.get("class", "")
            crowd = "crowd" in table and table["crowd"].str.lower().isin(_YES)
            return boxes.assign(file=table["file"], crowd=crowd)
    return None


def _numbers(cells: pd.DataFrame, path: str) -> pd.DataFrame:
    marks = ",." if cells.map(lambda cell: "," in cell).any(axis=None) else ","
    if len(grouped := cells[cells.map(lambda cell: cell[-4:-3] in tuple(marks)).any(axis=1)]):
        raise UsageError(
            f"In row {grouped.index[0]} of {path}, a mark may part thousands or decimals. "
            "Write no mark for thousands, and a point for decimals."
        )
    numbers = cells.apply(lambda each: pd.to_numeric(each.str.replace(",", "."), "coerce"))
    return numbers.astype(float)


def _coco(path: str, read: Read) -> pd.DataFrame | None:
    try:
        content = json.loads(read(path))
        if not (isinstance(content, dict) and {"images", "annotations"} <= content.keys()):
            return None
        coco = COCO()
        # Some tools give annotations no id, or all the same one.
        numbered = [each | {"id": n} for n, each in enumerate(content["annotations"])]
        coco.dataset = content | {"annotations": numbered}
        with contextlib.redirect_stdout(io.StringIO()):
            coco.createIndex()
        if len(coco.imgs) < len(content["images"]):
            raise ValueError("two images have one id")
        rows = [
            (
                str(coco.imgs[each["image_id"]]["file_name"]),
                str(coco.cats.get(each["category_id"], {}).get("name", each["category_id"])),
                *np.reshape(each.get("bbox") or mask.toBbox(coco.annToRLE(each)), 4).astype(float),
                bool(int(each.get("iscrowd") or 0)),
            )
            for each in coco.anns.values()
        ]
    except Exception as error:  # pycocotools raises a bare Exception for a mask of no known form
        raise UsageError(
            f"Cannot read {path} as COCO JSON ({error!r}). Mend or remove it."
        ) from None
    return pd.DataFrame(rows, columns=BOX_COLUMNS, index=range(1, len(rows) + 1))
