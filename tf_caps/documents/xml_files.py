"""A page's text as ALTO 4 and as PAGE 2019."""

from importlib.metadata import version
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from tf_caps.documents.letters import tidied
from tf_caps.documents.text import PageText, TextLine

_ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
_PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
_SOFTWARE = "tf_caps"
_NO_DATE = "1970-01-01T00:00:00"  # PAGE needs one, and equal readings should give equal files


def as_alto(page: PageText) -> bytes:
    root = Element("alto", xmlns=_ALTO)
    description = SubElement(root, "Description")
    SubElement(description, "MeasurementUnit").text = "pixel"
    SubElement(SubElement(description, "sourceImageInformation"), "fileName").text = _file(page)
    software = SubElement(SubElement(description, "Processing", ID="ocr"), "processingSoftware")
    SubElement(software, "softwareName").text = _SOFTWARE
    SubElement(software, "softwareVersion").text = version(_SOFTWARE)
    size = {"WIDTH": str(page.size[0]), "HEIGHT": str(page.size[1])}
    whole = SubElement(SubElement(root, "Layout"), "Page", size, ID="page", PHYSICAL_IMG_NR="1")
    space = SubElement(whole, "PrintSpace", size, HPOS="0", VPOS="0")

    def boxed(parent: Element, tag: str, name: str, points: np.ndarray) -> Element:
        (left, top), _, (right, bottom), _ = _inside(_around(points), page).tolist()
        box = {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}
        return SubElement(parent, tag, {"ID": name} | {key: str(box[key]) for key in box})

    for b, lines in enumerate(page.blocks(), 1):
        block = boxed(space, "TextBlock", f"block_{b}", _points_of(lines))
        for n, line in enumerate(lines, 1):
            own = boxed(block, "TextLine", f"line_{b}_{n}", line.outline)
            own.set("BASELINE", _spelt(line.baseline, page, " "))
            SubElement(SubElement(own, "Shape"), "Polygon", POINTS=_spelt(line.outline, page, " "))
            for w, word in enumerate(line.words, 1):
                if w > 1:
                    SubElement(own, "SP")
                string = boxed(own, "String", f"word_{b}_{n}_{w}", word.corners)
                string.attrib |= {"CONTENT": word.text, "WC": f"{word.confidence:.3f}"}
    return _as_bytes(root)


def as_page_xml(page: PageText) -> bytes:
    root = Element("PcGts", xmlns=_PAGE)
    about = SubElement(root, "Metadata")
    SubElement(about, "Creator").text = f"{_SOFTWARE} {version(_SOFTWARE)}"
    SubElement(about, "Created").text = SubElement(about, "LastChange").text = _NO_DATE
    size = {"imageWidth": str(page.size[0]), "imageHeight": str(page.size[1])}
    whole = SubElement(root, "Page", size, imageFilename=_file(page))
    whole.set("readingDirection", "right-to-left" if page.right_to_left else "left-to-right")
    if blocks := page.blocks():
        order = SubElement(SubElement(whole, "ReadingOrder"), "OrderedGroup", id="order")

    def outlined(parent: Element, tag: str, name: str, points: np.ndarray) -> Element:
        SubElement(own := SubElement(parent, tag, id=name), "Coords", points=_spelt(points, page))
        return own

    for b, lines in enumerate(blocks, 1):
        SubElement(order, "RegionRefIndexed", index=str(b - 1), regionRef=f"region_{b}")
        region = outlined(whole, "TextRegion", f"region_{b}", _around(_points_of(lines)))
        for n, line in enumerate(lines, 1):
            own = outlined(region, "TextLine", f"line_{b}_{n}", line.outline)
            SubElement(own, "Baseline", points=_spelt(line.baseline, page))
            for w, word in enumerate(line.words, 1):
                element = outlined(own, "Word", f"word_{b}_{n}_{w}", word.corners)
                _say(element, word.text, conf=f"{word.confidence:.3f}")
            _say(own, line.text, conf=f"{line.confidence:.3f}")
        _say(region, "\n".join(line.text for line in lines))
    return _as_bytes(root)


def _say(element: Element, text: str, **attributes: str) -> None:
    SubElement(SubElement(element, "TextEquiv", attributes), "Unicode").text = text


def _file(page: PageText) -> str:
    return tidied(PurePosixPath(page.name).name)


def _points_of(lines: list[TextLine]) -> np.ndarray:
    return np.vstack([line.outline for line in lines])


def _around(points: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = points.min(0), points.max(0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _inside(points: np.ndarray, page: PageText) -> np.ndarray:
    return np.rint(points).clip(0, page.size).astype(int)


def _spelt(points: np.ndarray, page: PageText, comma: str = ",") -> str:
    return " ".join(f"{x}{comma}{y}" for x, y in _inside(points, page))


def _as_bytes(root: Element) -> bytes:
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"
