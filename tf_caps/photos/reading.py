"""Ordinary photos as aligned faces that remember where they came from."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from tf_caps.data.images.loading import input_parts
from tf_caps.data.images.parts import ArrayPart, Part
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.errors import UsageError
from tf_caps.photos import alignment, pasting
from tf_caps.photos.face_finder import FaceFinder, face_finder

logger = logging.getLogger(__name__)

_FACE = alignment.Square(0.22 + 0.34j, 0.56)  # in fractions of the aligned crop


@dataclass(frozen=True, eq=False)
class Photo:
    """A photo and its aligned `face`, float32 [size,size,3] in [0, 1].

    It holds the photo at full size, so keep the faces of many photos rather than the photos.
    """

    name: str
    face: np.ndarray
    _picture: Image.Image
    _square: alignment.Square
    faces_to_come: int = 0  # in the same photo

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The x, y, width and height of the face from brow to chin, in the photo's pixels."""
        corner, edge = self._square.corner, self._square.edge
        left, top, right, bottom = alignment.Square(
            corner + edge * _FACE.corner, edge * _FACE.edge
        ).bounds(self._picture)
        return left, top, right - left, bottom - top

    def with_face(
        self,
        edited: np.ndarray,
        unedited: np.ndarray,
        onto: Image.Image | None = None,
        flow: np.ndarray | None = None,
    ) -> Image.Image:
        """The upright RGB photo at full size, changed as `edited` differs from `unedited`.

        Both are a model's output for `face`, with and without the edit: [size,size,3] in [0, 1].
        Pixels outside the face's square never change, and none does if the two are equal.
        `onto` is the photo with its other faces edited already. If the edit warped the face, each
        of its pixels came from `flow` [size,size,2] rows and columns away.
        """
        edited, unedited = np.asarray(edited, np.float32), np.asarray(unedited, np.float32)
        if not edited.shape == unedited.shape == self.face.shape:
            raise UsageError(
                f"The edited and unedited faces must have the shape {self.face.shape}, "
                f"not {edited.shape} and {unedited.shape}."
            )
        if not np.isfinite([edited, unedited]).all():
            raise UsageError(f"The edit of {self.name} holds NaN or infinity. Check the model.")
        picture = onto or self._picture
        return pasting.paste_edit(picture, self._square, self.face, edited, unedited, flow)


def read_photos(
    paths: Sequence[str],
    size: int,
    aligned: bool = False,
    skip_unreadable: bool = False,
    all_faces: bool = False,
    reading: Reading | None = None,
) -> Iterator[Photo]:
    """The photos at `paths`, decoded a few at a time, in the order of `load_inputs`.

    Args:
        paths: image files, folders, zips and .npz files. Arrays always count as aligned.
        size: the side of each face.
        aligned: take each photo's centre square instead of looking for a face.
        skip_unreadable: leave out, with a warning, a photo that is unreadable or shows no face.
        all_faces: give a photo once for each face in it, the largest first.
        reading: decides where the files can be read in two ways.

    Raises:
        UsageError: at once for a wrong path or without the extra `faces`; for a photo that is
            unreadable or shows no face, in its turn; at the end if every photo was left out.
    """
    if size < 1:
        raise UsageError(f"The side of a face must be at least 1, not {size}.")
    parts = input_parts(paths, reading or DEFAULT)
    searching = not aligned and not all(isinstance(part, ArrayPart) for part in parts)
    return _stream(parts, size, face_finder() if searching else None, skip_unreadable, all_faces)


def _stream(
    parts: Sequence[Part],
    size: int,
    finder: FaceFinder | None,
    skip_unreadable: bool,
    all_faces: bool,
) -> Iterator[Photo]:
    count = 0
    for part in parts:
        for row, picture in part.whole_pictures(skip_unreadable):
            name = part.names[row]
            if finder and not isinstance(part, ArrayPart):
                squares = _faces(finder, name, picture, skip_unreadable, all_faces)
            else:
                squares = [alignment.centre_square(picture)]
            for number, square in enumerate(squares):
                count += 1
                face = alignment.cut(picture, square, size).astype(np.float32) / 255
                yield Photo(name, face, picture, square, len(squares) - 1 - number)
    if not count:
        raise UsageError("No photo could be used. Give readable photos that each show a face.")


def _faces(
    finder: FaceFinder, name: str, picture: Image.Image, skip_unreadable: bool, all_faces: bool
) -> list[alignment.Square]:
    faces = finder.find(picture, thorough=all_faces)
    if len(faces) > 1 and not all_faces:
        logger.warning(
            "Found %d faces in %s, and took the largest. faces=all takes each.", len(faces), name
        )
    if faces:
        return list(map(alignment.square_around, faces if all_faces else faces[:1]))
    if not skip_unreadable:
        raise UsageError(
            f"No face was found in {name}. Give an upright photo that shows both eyes, or pass "
            "--skip-unreadable to leave it out. If it is an aligned face already, pass --aligned "
            "(in predict, --set aligned=true)."
        )
    logger.warning("Skipped %s (no face was found).", name)
    return []
