"""Reads what a person wrote down of a page or a line: plain text, ALTO or PAGE."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tf_caps.data import text_files
from tf_caps.documents.letters import tidied
from tf_caps.errors import UsageError

XML = ".xml"
#: Where a picture has several, the first counts.
SUFFIXES = (".gt.txt", XML, ".txt")
_BOX = ("HPOS", "VPOS", "WIDTH", "HEIGHT")


class Written(NamedTuple):
    """A line's `text`, and its left, top, right and bottom as shares of the page, if known."""

    text: str
    box: tuple[float, ...] | None = None


def read_transcription(path: str, content: bytes) -> list[Written] | None:
    """The lines that hold text, in reading order. None for XML that is neither ALTO nor PAGE."""
    try:
        if path.lower().endswith(XML):
            lines = _from_xml(ElementTree.fromstring(content))
        else:
            lines = list(map(Written, text_files.decoded(path, content).splitlines()))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UsageError(f"Cannot read {path} ({error}). Mend or remove it.") from None
    if lines is None:
        return None
    return [Written(text, line.box) for line in lines if (text := tidied(line.text))]


def _from_xml(root: Element) -> list[Written] | None:
    read = {"alto": _alto_blocks, "PcGts": _page_blocks}.get(root.tag.rpartition("}")[2])
    if read is None:
        return None
    if len(pages := root.findall(".//{*}Page")) != 1:
        raise ValueError(f"it holds {len(pages)} pages, and a picture is one")
    return _from_the_top([line for block in read(pages[0]) for line in block])


def _alto_blocks(page: Element) -> Iterator[list[Written]]:
    for block in page.iterfind(".//{*}TextBlock"):
        lines = []
        for line in block.iterfind("{*}TextLine"):
            pieces = (" " * each.tag.endswith("String") + each.get("CONTENT", "") for each in line)
            corners = []
            if all(map(line.get, _BOX)):
                x, y, width, height = (float(line.attrib[key]) for key in _BOX)
                corners = [x, y, x + width, y + height]
            lines.append(Written("".join(pieces), _box(corners, page, "WIDTH", "HEIGHT")))
        yield lines


def _page_blocks(page: Element) -> Iterator[list[Written]]:
    ranks = {}
    for order in page.iterfind("{*}ReadingOrder"):
        ranks = {name: rank for rank, name in enumerate(_references(order))}
    regions = page.findall(".//{*}TextRegion")
    for region in sorted(regions, key=lambda each: ranks.get(each.get("id", ""), len(ranks))):
        lines = []
        for line in region.iterfind("{*}TextLine"):
            text = _text(line) or " ".join(map(_text, line.iterfind("{*}Word")))
            points = "".join(each.get("points", "") for each in line.iterfind("{*}Coords"))
            corners = list(map(float, re.findall(r"-?[\d.]+", points)))
            lines.append(Written(text, _box(corners, page, "imageWidth", "imageHeight")))
        has_text = any(line.text.strip() for line in lines)
        yield lines if has_text else list(map(Written, _text(region).splitlines()))


def _references(group: Element) -> Iterator[str]:
    for member in sorted(group, key=lambda each: int(each.get("index", 0))):
        yield member.get("regionRef", "")
        yield from _references(member)


def _text(element: Element) -> str:
    """Of several readings, that with the lowest index is the right one."""
    readings = sorted(element.iterfind("{*}TextEquiv"), key=lambda each: int(each.get("index", 0)))
    return readings[0].findtext("{*}Unicode", "") if readings else ""


def _box(corners: list[float], page: Element, *sides: str) -> tuple[float, ...] | None:
    size = [float(page.get(side) or 0) for side in sides]
    if not (corners and all(size)):
        return None
    points = np.reshape(corners, (-1, 2)) / size
    return *points.min(0).tolist(), *points.max(0).tolist()


def _from_the_top(block: list[Written]) -> list[Written]:
    """Editors store a line that was added later at the end. None comes before one above it."""
    boxes = np.array([line.box for line in block if line.box]).reshape(-1, 4)
    if len(boxes) < len(block):
        return block
    left, top, right, bottom = boxes.T
    middles = (top + bottom) / 2
    is_above = (middles[:, None] < top) & (left[:, None] < right) & (right[:, None] > left)
    order, waiting = [], list(range(len(block)))
    while waiting:
        order.append(next(n for n in waiting if not is_above[waiting, n].any()))
        waiting.remove(order[-1])
    return [block[number] for number in order]
