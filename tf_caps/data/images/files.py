"""Image files in a folder or a zip, as parts."""

import contextlib
import functools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tf_caps.data import listing
from tf_caps.data.images import formats, layout, levels
from tf_caps.data.images.parts import EncodedPart, Opener, Part, digests_of
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.errors import UsageError

_JPEG = b"\xff\xd8"


class FilePart(EncodedPart):
    """The files at `paths`, whose bytes `read` fetches. A TIFF may be there once for each page."""

    def __init__(
        self,
        paths: Sequence[str],
        read: listing.Read,
        labels: np.ndarray | None = None,
        pages: Sequence[int | None] | None = None,
    ) -> None:
        self.paths, self.pages, self.labels = paths, pages or [None] * len(paths), labels
        self.read = functools.lru_cache(1)(read) if any(self.pages) else read
        self.names = [
            listing.printable(path) + ("" if page is None else f"[{page}]")
            for path, page in zip(paths, self.pages, strict=True)
        ]
        self._digests: np.ndarray | None = None

    def openers(self, enough: int | None = None) -> Iterator[Opener]:
        return (functools.partial(self._open, row, enough) for row in range(len(self.paths)))

    def digests(self) -> np.ndarray:
        return super().digests() if self._digests is None else self._digests

    def survey(self) -> list[levels.Extremes]:
        """Reads each file for its digest, and for its extremes if it has more than 8 bits."""
        found, animated = [], []

        def contents() -> Iterator[bytes]:
            for path, page, name in zip(self.paths, self.pages, self.names, strict=True):
                content = b""
                with _left_to_decoding():
                    if not (content := self.read(path)).startswith(_JPEG):
                        picture = formats.opened(content, page or 0)
                        if picture.format != "TIFF" and getattr(picture, "is_animated", False):
                            animated.append(name)
                        if (deep := formats.deep_pixels(picture, content)) is not None:
                            found.append(levels.extremes(deep[..., :3], name))
                yield content + b"%d" % page if page else content

        self._digests = digests_of(contents())
        if animated:
            self.left_out = [*self.left_out, layout.some(animated, "animation's later frames")]
        return found

    def _open(self, row: int, enough: int | None) -> Image.Image:
        content = self.read(self.paths[row])
        return formats.decode(content, self.pages[row] or 0, self.pixel_range, enough)


def single_file(path: Path, reading: Reading = DEFAULT) -> FilePart:
    """One image file, whatever its suffix."""
    return surveyed([_paged([str(path)], listing.read_file, None, reading)], reading)[0]


def list_images(source: Path, reading: Reading = DEFAULT) -> FilePart:
    """Every image at any depth of a folder or zip, sorted by path."""
    paths, read, others = _listed(source, reading)
    part = _paged(paths, read, None, reading)
    part.other_files = others
    return surveyed([part], reading)[0]


def arranged(source: Path, reading: Reading = DEFAULT) -> dict[str, Part]:
    """The images of a folder or zip, in the splits and classes that their paths spell out."""
    paths, read, others = _listed(source, reading)
    found = layout.arrange(paths, is_literal=reading.data_rules == "format-1")
    parts = {
        name: _paged(own, read, found.classes[name], reading) for name, own in found.paths.items()
    }
    first, *_ = parts.values()
    first.left_out, first.other_files = found.left_out, others
    return dict(zip(parts, surveyed(list(parts.values()), reading), strict=True))


def surveyed(parts: list[FilePart], reading: Reading) -> list[FilePart]:
    """Gives all `parts` one range of pixels."""
    found = [each for part in parts for each in part.survey()]
    pixel_range = levels.choose_range(found, reading.pixel_range)
    for part in parts:
        part.pixel_range = pixel_range
    return parts


def _listed(source: Path, reading: Reading) -> tuple[list[str], listing.Read, list[str]]:
    every, read = listing.list_files(source, listing.ANY)
    suffixes = formats.FORMAT_1_SUFFIXES if reading.data_rules == "format-1" else formats.SUFFIXES
    paths = [path for path in every if path.lower().endswith(suffixes)]
    if not paths:
        raise UsageError(
            f"No images were found in {source}. Give a folder or zip of image files, a folder of "
            "IDX files, or an .npz or .npy file."
        )
    return paths, read, [path for path in every if not path.lower().endswith(suffixes)]


def _paged(
    paths: Sequence[str], read: listing.Read, classes: Sequence[str] | None, reading: Reading
) -> FilePart:
    rows, pages = list[int](), list[int | None]()
    for row, path in enumerate(paths):
        found = [0]
        if path.lower().endswith(formats.PAGED_SUFFIXES) and reading.data_rules == "current":
            with _left_to_decoding():
                found = formats.pages(read(path))
        rows += [row] * len(found)
        pages += found if len(found) > 1 else [None]
    labels = None if classes is None else np.array(classes, object)[rows]
    return FilePart([paths[row] for row in rows], read, labels, pages)


@contextlib.contextmanager
def _left_to_decoding() -> Iterator[None]:
    """A damaged file fails again when it is decoded, and is named then."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UsageError:
        raise
    except Exception:
        return
