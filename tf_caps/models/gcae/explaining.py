"""Explains each picture by as many objects as it holds."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.figure.frame import as_pose, placed_in
from tf_caps.figure.sampling import Grid
from tf_caps.models.gcae import viewing
from tf_caps.models.gcae.config import PredictSettings
from tf_caps.models.gcae.found import FoundObject, found_objects
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.scenes import blobs, clutter, finding, separation
from tf_caps.scenes.artist import Artist, Objects
from tf_caps.scenes.finding import Scene
from tf_caps.scenes.order import reading_order
from tf_caps.scenes.page import Page

# An object is read again alone unless others draw more than this share of it too.
_COVERED = 0.1
_UNDRAWN = 0.5  # ink of which a drawing misses this share is no object


class Explainer:
    """Holds what all the pictures of one request share."""

    def __init__(self, model: CapsuleNetworks, asked: PredictSettings) -> None:
        config = model.config
        self.model, self.config, self.most = model, config, asked.max_objects
        self.steps = config.refine_steps if asked.refine_steps is None else asked.refine_steps
        self.object_size = asked.object_size or (config.object_size if config.scenes else None)

    @functools.cached_property
    def artist(self) -> Artist:
        return self.model.artist()

    def each(self, pictures: Iterable[ArrayLike]) -> Iterator[list[FoundObject]]:
        if self.config.scenes or (self.most or 1) > 1:
            for picture in pictures:
                page = self._page(picture)
                yield self._in_scene(page, finding.scene_of(self.artist, page, self.object_size))
            return
        may_be_several = self.most is None and self.config.framing
        for batch, seen in viewing.seen_batches(self.config, pictures):
            outputs = self.model.in_batches(self.model.interpret, *seen, settings=(self.steps,))
            for picture, one in zip(batch, found_objects(outputs, self.model.names()), strict=True):
                yield (
                    self._one_or_several(picture, one)
                    if may_be_several
                    else [one] * (one.kind >= 0)
                )

    def _one_or_several(self, picture: np.ndarray, one: FoundObject) -> list[FoundObject]:
        return [one]

    def _page(self, picture: ArrayLike) -> Page:
        discs = clutter.has_discs(self.artist.typical)
        return Page.survey(viewing.as_bytes(picture), self.config.ink, discs)

    def _in_scene(self, page: Page, scene: Scene | None) -> list[FoundObject]:
        # A run on scenes keeps half of its steps for reading each object again.
        steps = self.steps // 2 + 1 if self.config.scenes else self.steps
        if scene is None or not (found := finding.find(self.artist, scene, steps, self.most)).size:
            return []
        objects = self._described(found, scene, page.picture.size[::-1])
        undrawn = _UNDRAWN / self.model.usual_misfit.numpy()
        objects = [each for each in objects if each.kind >= 0 and each.novelty < undrawn]
        boxes = np.reshape([each.box for each in objects], (-1, 4))
        return [objects[row] for row in reading_order(boxes, scene.cell * self.config.shape[0])]

    def _described(self, found: Objects, scene: Scene, size: tuple[int, ...]) -> list[FoundObject]:
        """Those that can be are read again alone, as the capsules saw objects in training."""
        model, view = self.model, self.config.shape[:2]
        sides, names = np.full((found.size, 2), size, "float32"), model.names()

        def frames(corners: np.ndarray, view: tuple[int, int]) -> np.ndarray:
            centres = np.float32(scene.cell * (corners + np.array(view) / 2) - 0.5)
            return as_pose(Grid(centres, np.full_like(centres, scene.cell), view), sides).numpy()

        views = separation.apart(scene.ink, found)
        if self.config.scenes:
            frame = frames(found.corners + [blobs.off_centre(each, view) for each in views], view)
            views = np.array([blobs.centred(each, view) for each in views])
            given, steps = (views, frame, sides), self.steps // 2
            return found_objects(
                model.in_batches(model.interpret, *given, settings=(steps,)), names
            )

        settled = found.kinds, found.latents, np.float32(found.confidence)
        given = views, *settled, frames(found.corners, view), sides
        objects = found_objects(model.in_batches(model.describe, *given), names)
        alone = np.flatnonzero(separation.covered(scene.ink, found) < _COVERED)
        if self.config.framing and len(alone):
            margin = view[0] // 4
            wide = separation.with_whole_blobs(scene.ink, found, margin)[alone]
            outer = frames(found.corners - margin, wide.shape[1:3])[alone]
            views, inner = viewing.seen(self.config, wide)
            given = views, placed_in(tf.constant(outer), inner[:, None])[:, 0], sides[alone]
            again = model.in_batches(model.interpret, *given, settings=(self.steps,))
            for row, each in zip(alone, found_objects(again, names), strict=True):
                objects[row] = each
        return objects
