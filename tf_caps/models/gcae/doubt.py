"""Whether a picture that was read as one object should be read as a scene instead."""

from typing import NamedTuple

import numpy as np

from tf_caps.figure.isolation import as_floats
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.rereading import WELL_DRAWN
from tf_caps.models.gcae.several import (
    BROKEN,
    ODDEST,
    ROOM,
    SHARP,
    are_apart,
    holds_several,
    undrawn,
)

# In views: the side of a sheet around one object, and that of ink which is surely many.
_SHEET, _PAGE = 2.5, 3.5


class Doubt(NamedTuple):
    """The grounds for a second reading, in which objects are `size` pixels large."""

    size: float
    is_sharp: bool
    is_page: bool
    is_missed: bool
    is_several: bool

    def is_borne_out(self, one: FoundObject, objects: list[FoundObject]) -> bool:
        """Whether the `objects` of the second reading replace the `one` of the first."""
        if len(objects) == 1:
            # The frame may have taken in a border or a hole as well.
            return self.is_page or (self.is_missed and objects[0].novelty <= WELL_DRAWN)
        if self.is_page and self.is_sharp:
            return True
        # Noise and stray marks can pass for objects, but they are no large pieces of ink.
        if one.kind >= 0 and one.novelty < ODDEST and not self.is_several:
            return False
        return self.is_page or _stand_apart(objects, self.size)


def is_well_drawn(one: FoundObject) -> bool:
    return one.kind >= 0 and one.novelty <= WELL_DRAWN


def has_room(one: FoundObject, picture: np.ndarray) -> bool:
    """A small picture has no room for a second object, or too few pixels to show one."""
    side = len(one.view)
    needed = ROOM * min(_framed(one, picture), 2 * side) if is_well_drawn(one) else side
    return max(picture.shape[:2]) > needed


def doubt_of(one: FoundObject, picture: np.ndarray, size: float, count: int) -> Doubt | None:
    """None if `one` stands, in a `picture` with `count` blobs and objects of `size` pixels."""
    framed, side, is_good = _framed(one, picture), len(one.view), is_well_drawn(one)
    is_missed, is_sharp = one.kind < 0 or framed > ROOM * size, size >= SHARP * side
    # With one blob, the frame has taken the sheet that it lies on for the figure.
    is_page = (framed > _PAGE * size and count > 4) or (framed > _SHEET * size and count == 1)
    is_page &= max(picture.shape[:2]) > _PAGE * SHARP * side
    if is_good and count < 2 and not (is_page or is_missed):
        return None
    is_several = _holds_several(picture, one)
    is_broken = not is_good and one.kind >= 0 and undrawn(one.view, one.drawing) < BROKEN
    is_unclear = not is_sharp or (is_broken and framed < _PAGE * size)
    if is_unclear and not (is_page or is_several):
        return None
    return Doubt(size, is_sharp, is_page, is_missed, is_several)


def _framed(one: FoundObject, picture: np.ndarray) -> float:
    """The side of its view, in the picture's pixels."""
    return one.frame[1, 1] * len(picture)


def _holds_several(picture: np.ndarray, one: FoundObject) -> bool:
    fields = {name: getattr(one, name) for name in ("novelty", "frame", "view", "drawing")}
    outputs = {name: np.array([value], "float32") for name, value in fields.items()}
    return bool(
        holds_several(as_floats(picture[None]), outputs | {"cluster": np.array([one.kind])})
    )


def _stand_apart(objects: list[FoundObject], size: float) -> bool:
    """Whether they are objects in their own right, and not the pieces of one or its stray marks."""
    boxes = np.reshape([each.box for each in objects if each.novelty < ODDEST], (-1, 4)) / size
    pairs = are_apart((boxes[:, :2] + boxes[:, 2:] / 2)[:, ::-1], boxes[:, 3])
    return bool(np.sum(np.any(pairs, 1)) > 0.7 * len(objects))
