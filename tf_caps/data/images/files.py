"""Image files in a folder or a zip, as parts."""

import collections
import contextlib
import functools
import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from tf_caps.data import listing, summary
from tf_caps.data.images import formats, layout, levels
from tf_caps.data.images.parts import Opener, Part
from tf_caps.data.reading import Reading
from tf_caps.errors import UsageError

_JPEG = b"\xff\xd8"  # one page of 8 bits, which needs no look


class FilePart(Part):
    """The files at `paths`, whose bytes `read` fetches. It looks into each one at once.

    Attributes:
        paths, pages: for each image, its file and its number there, or None if it is alone.
        extremes: of the images that have more than 8 bits.
    """

    def __init__(
        self,
        paths: Sequence[str],
        read: listing.Read,
        labels: Sequence[object] | np.ndarray | None = None,
        every_page: bool = True,
    ) -> None:
        self.read, self._every_page = read, every_page
        self._opened = functools.lru_cache(1)(lambda path: formats.opened(read(path)))
        self.extremes: list[levels.Extremes] = []
        self._passed_over = collections.defaultdict[str, list[str]](list)
        with warnings.catch_warnings(action="ignore"):
            found = [(row, *each) for row, path in enumerate(paths) for each in self._survey(path)]
        rows, self.pages, self.names, digests = map(list, zip(*found, strict=True))
        self.paths = [paths[row] for row in rows]
        self.labels = None if labels is None else np.asarray(labels)[rows]
        self.digests = np.frombuffer(b"".join(digests), "<u8")
        notes = (summary.some(own, kind) for kind, own in self._passed_over.items() if kind)
        self.left_out = [note for own in notes for note in own]

    def openers(self, enough: int | None = None) -> Iterator[Opener]:
        def decode(path: str, page: int | None) -> Image.Image:
            file = self.read(path) if page is None else self._opened(path)
            return formats.decode(file, page, self.pixel_range, enough)

        pairs = zip(self.paths, self.pages, strict=True)
        return (functools.partial(decode, *pair) for pair in pairs)

    def _survey(self, path: str) -> Iterator[tuple[int | None, str, bytes]]:
        """Each page, its name and its digest. What is damaged is named when it is decoded."""
        content, file, pages = b"", None, [0]
        with contextlib.suppress(Exception):
            if not (content := self.read(path)).startswith(_JPEG):
                file = formats.opened(content)
                pages = file.pages if self._every_page else file.pages[:1]
                kind = file.passed_over if pages == file.pages else "file's later pages"
                self._passed_over[kind].append(path)
        whole = hashlib.sha1(content, usedforsecurity=False)
        for page in pages:
            name, digest = summary.printable(path) + f"[{page}]" * (len(pages) > 1), whole.copy()
            digest.update(b"%d" % page if page else b"")
            with contextlib.suppress(Exception):
                if file and file.is_deep(page):
                    self.extremes.append(levels.extremes(file.samples(page).colours, name))
            yield page if len(pages) > 1 else None, name, digest.digest()[:8]


def in_order(found: listing.Files, reading: Reading) -> dict[str, Part]:
    """Every image, sorted by path, as one part."""
    return on_one_range({"train": FilePart(_images(found), found.read)}, reading)


def arranged(found: listing.Files, reading: Reading) -> dict[str, Part]:
    """The images in the splits and classes that their paths spell out."""
    return laid_out(layout.arrange(_images(found)), found.read, reading)


def laid_out(
    found: layout.Layout, read: listing.Read, reading: Reading, every_page: bool = True
) -> dict[str, Part]:
    parts = {
        split: FilePart(paths, read, found.classes[split], every_page)
        for split, paths in found.paths.items()
    }
    first, *_ = parts.values()
    first.left_out = [*found.left_out, *first.left_out]
    return on_one_range(parts, reading)


def on_one_range(parts: Mapping[str, FilePart], reading: Reading) -> dict[str, Part]:
    """Gives all `parts` the same black and white."""
    found = [each for part in parts.values() for each in part.extremes]
    pixel_range = levels.choose_range(found, reading.pixel_range)
    for part in parts.values():
        part.pixel_range = pixel_range
    return dict(parts)


def _images(found: listing.Files) -> list[str]:
    if paths := listing.ending(found.paths, formats.SUFFIXES):
        return paths
    raise UsageError(
        f"No images were found in {found.source}. Give a folder or zip of image files, a folder "
        "of IDX files, or an .npz or .npy file."
    )
