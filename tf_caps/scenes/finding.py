"""From a page to its objects."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from skimage.measure import block_reduce

from tf_caps.errors import UsageError
from tf_caps.scenes import blobs, clutter, parsing
from tf_caps.scenes.artist import Artist, Objects
from tf_caps.scenes.page import Page
from tf_caps.scenes.proposer import STRIDE

#: The most views that a picture's area may amount to.
MOST_VIEWS = 50_000
SMALLEST_SIZE = 10.0

# Ink under this contrast may show through from the other side of the leaf.
_FAINT, _GLANCED_VIEWS = 0.4, 20
_SURELY = 2.5  # standard errors
_NO_GROUND = (
    "has no plain ground, so objects cannot be told from it. Crop it to figures on paper, a slide "
    "or another even surface."
)


class UnsuitedPicture(UsageError):
    """Its `reason` goes on from the picture's name."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"A picture {reason}")
        self.reason = reason


class Scene(NamedTuple):
    """`ink` [h,w,C] without clutter, one of whose points is `cell` pixels wide."""

    ink: np.ndarray
    cell: float


def scene_of(artist: Artist, page: Page, object_size: float | None) -> Scene | None:
    """None if nothing on the page can be an object. Its blobs give a missing `object_size`."""
    if not page.is_plain:
        raise UnsuitedPicture(_NO_GROUND)
    if not (measured := blobs.object_size([page.blobs])):
        return None
    side, _, channels = artist.typical.shape[1:]
    if not object_size:
        is_about_right = abs(measured / side - 1) < 0.2  # then resizing would only blur
        object_size = side if is_about_right else max(measured, SMALLEST_SIZE)
    require_room(page.picture.size, object_size)
    cell = object_size / side
    ink = clutter.without_clutter(page.ink(cell, channels), artist.typical)
    return None if page.full < _FAINT and _reads_backwards(artist, ink) else Scene(ink, cell)


def find(artist: Artist, scene: Scene, steps: int, most: int | None = None) -> Objects:
    """The objects after `steps` of refinement. If there are over `most`, those that gain most."""
    found = parsing.parse(artist, scene.ink, steps, most)
    return found.rows(np.sort(np.argsort(-found.gains)[:most]))


def require_room(sides: tuple[int, ...], object_size: float) -> None:
    if (area := sides[0] * sides[1] / object_size**2) > MOST_VIEWS:
        raise UnsuitedPicture(
            f"has room for {area:,.0f} objects of {object_size:.0f} pixels, over the limit of "
            f"{MOST_VIEWS:,}. Cut it into pieces, or raise object_size."
        )


def _reads_backwards(artist: Artist, ink: np.ndarray) -> bool:
    """Whether the proposer is surer of the objects in the mirror image of `ink` than in itself."""
    side = _GLANCED_VIEWS * artist.typical.shape[1] // 4 * 4
    part = ink[blobs.densest(ink, (side, side))]
    part = np.pad(part, [(0, -part.shape[0] % 4), (0, -part.shape[1] % 4), (0, 0)])
    block = artist.typical.shape[1] // STRIDE
    forwards, backwards = (
        block_reduce(expit(artist.propose(part[:, ::way])).max(2)[:, ::way], block, np.max)
        for way in (1, -1)
    )
    leads = (backwards - forwards)[np.maximum(forwards, backwards) > 0.3]
    return bool(leads.sum() > _SURELY * np.linalg.norm(leads))
