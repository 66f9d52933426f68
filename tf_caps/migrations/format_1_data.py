"""Reads a data set as the first release did.

A run of that release lists no split. It keeps its held-out images only if the same files are found
in the same parts: fewer suffixes, a TIFF's first page, and splits and keys by their exact names.
"""

import re
from collections import defaultdict
from pathlib import Path

from tf_caps.data import listing
from tf_caps.data.images import arrays, files, layout, npz, sources
from tf_caps.data.images.parts import ArrayPart, Part, digests_of
from tf_caps.data.reading import Reading

_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".tif", ".tiff")
_KEYS = re.compile(r"[xy](_(train|test|val|valid|validation))?|images|labels", re.IGNORECASE)


def read_path(path: Path, reading: Reading) -> dict[str, Part]:
    if path.suffix.lower() == ".npz" and len(found := npz.read_arrays(path)) > 1:
        known = {key: found[key] for key in found if _KEYS.fullmatch(key)}
        parts = arrays.parts_of(known, str(path), reading)
    else:
        parts = sources.read_path(path, reading, _arranged)
    for part in parts.values():
        if isinstance(part, ArrayPart) and re.match("emnist.*idx3", Path(part.names[0]).name, re.I):
            part.images = part.images.swapaxes(1, 2)  # it was not turned upright
        part.digests = digests_of(map(str.encode, part.names))  # copies were held out like others
    return parts


def _arranged(found: listing.Files, reading: Reading) -> dict[str, Part]:
    if not (paths := listing.ending(found.paths, _SUFFIXES)):
        return files.arranged(found, reading)
    return files.laid_out(layout.arrange(paths, _splits), found.read, reading, every_page=False)


def _splits(folders: layout.Folders) -> dict[str, layout.Folders]:
    """Only folders with a split's very name, right under the top, were splits."""
    split_of = layout.exact_splits({rest[0] for rest in folders.values() if rest})
    members: dict[str, layout.Folders] = defaultdict(dict)
    for folder, rest in folders.items():
        if rest and rest[0] in split_of:
            members[split_of[rest[0]]][folder] = rest[1:]
    return members or {"train": folders}
