"""Reads each object of a scene again without its neighbours, as the capsules saw theirs."""

import itertools
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_caps.figure.frame import as_pose, placed_in
from tf_caps.figure.sampling import Grid
from tf_caps.models.gcae import viewing
from tf_caps.models.gcae.found import FoundObject, found_objects
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.scenes import blobs, separation
from tf_caps.scenes.artist import Artist, Objects
from tf_caps.scenes.finding import Scene
from tf_caps.scenes.lone import lone_blobs, without

#: Ink that one capsule draws with no more novelty than this is one object.
WELL_DRAWN = 0.8

_AMONG_LONE_ONES = 1.25  # where others stand alone, an odd object is likelier than two in one place
_FEWEST_LONE = 4
_COVERED = 0.1  # an object cannot be read alone if others draw more than this share of it too


@dataclass(frozen=True)
class Rereading:
    """For a `scene` of a picture whose height and width are `sides`."""

    model: CapsuleNetworks
    scene: Scene
    sides: tuple[int, int]
    steps: int
    expects_several: bool

    def lone(self, artist: Artist) -> tuple[list[FoundObject], Scene]:
        """The objects that stand alone and are drawn well at once, and the rest of the scene.

        A search would only find them again. A few prove nothing, and may be objects in a pile.
        """
        config, scene = self.model.config, self.scene
        if config.scenes or not config.framing:
            return [], scene
        if (found := lone_blobs(artist, scene.ink)).size < _FEWEST_LONE:
            return [], scene
        objects = self._framed(found, np.arange(found.size))
        novelty = np.array([each.novelty for each in objects])
        is_one = (novelty <= _AMONG_LONE_ONES) & (np.median(novelty) <= WELL_DRAWN)
        rest = scene._replace(ink=without(scene.ink, found.rows(is_one)))
        return list(itertools.compress(objects, is_one)), rest

    def of(self, found: Objects, among_lone: bool) -> list[FoundObject]:
        if self.model.config.scenes:
            return self._centred(found)
        if not self.model.config.framing:
            return self._as_found(found)
        wholes, sets = separation.joined(self.scene.ink, found)
        objects = self._framed(wholes, np.arange(wholes.size))
        is_one = np.bincount(sets) == 1
        among_lone |= bool(is_one.any())
        most = _AMONG_LONE_ONES if among_lone else WELL_DRAWN / (1 + self.expects_several)
        is_one |= [each.novelty <= most for each in objects]
        is_one[sets[np.abs(found.corners - wholes.corners[sets]).max(1) > self._margin]] = False
        objects = list(itertools.compress(objects, is_one))
        if is_one.all():
            return objects
        parts = found.rows(~is_one[sets])
        is_free = separation.covered(self.scene.ink, parts) < _COVERED
        piled = [
            each for each, free in zip(self._as_found(parts), is_free, strict=True) if not free
        ]
        return objects + piled + (self._framed(parts, is_free) if is_free.any() else [])

    @property
    def _margin(self) -> int:
        return self.model.config.shape[0] // 3

    def _centred(self, found: Objects) -> list[FoundObject]:
        views, size = separation.apart(self.scene.ink, found), found.drawings.shape[1:3]
        frames = self._frames(
            found.corners + [blobs.off_centre(each, size) for each in views], size
        )
        centred = np.array([blobs.centred(each, size) for each in views])
        return self._read(centred, frames, self.steps // 2)

    def _framed(self, found: Objects, rows: np.ndarray) -> list[FoundObject]:
        wide = separation.with_whole_blobs(self.scene.ink, found, self._margin)[rows]
        outer = self._frames(found.corners[rows] - self._margin, wide.shape[1:3])
        views, inner = viewing.seen(self.model.config, wide, on_black=True)
        return self._read(views, placed_in(outer, inner[:, None])[:, 0], self.steps)

    def _as_found(self, found: Objects) -> list[FoundObject]:
        views = separation.apart(self.scene.ink, found)
        settled = found.kinds, found.latents, np.float32(found.confidence)
        place = self._frames(found.corners, views.shape[1:3]), self._sides(found.size)
        outputs = self.model.in_batches(self.model.describe, views, *settled, *place)
        return found_objects(outputs, self.model.names())

    def _read(self, views: np.ndarray, frames: tf.Tensor, steps: int) -> list[FoundObject]:
        given = views, frames, self._sides(len(views))
        outputs = self.model.in_batches(self.model.interpret, *given, settings=(steps,))
        return found_objects(outputs, self.model.names())

    def _frames(self, corners: np.ndarray, size: tuple[int, int]) -> tf.Tensor:
        """[n,2,3]: the poses in the picture of views of `size` at top left `corners` [n,2]."""
        centres = np.float32(self.scene.cell * (corners + np.array(size) / 2) - 0.5)
        grid = Grid(centres, np.full_like(centres, self.scene.cell), size)
        return as_pose(grid, self._sides(len(corners)))

    def _sides(self, count: int) -> np.ndarray:
        return np.full((count, 2), self.sides, "float32")
