"""Explains each picture by as many objects as it holds."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tf_caps.models.gcae import viewing
from tf_caps.models.gcae.config import PredictSettings
from tf_caps.models.gcae.doubt import doubt_of, has_room, is_well_drawn
from tf_caps.models.gcae.found import FoundObject, found_objects
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.models.gcae.rereading import Rereading
from tf_caps.scenes import blobs, clutter, finding
from tf_caps.scenes.artist import Artist
from tf_caps.scenes.finding import Scene
from tf_caps.scenes.order import reading_order
from tf_caps.scenes.page import Page

# Ink is no object if its drawing misses this share of it, or if it spans less of a view than this.
_UNDRAWN, _SCRAP = 0.5, 0.3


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
        for batch, seen in viewing.seen_batches(self.config, pictures):
            outputs = self.model.in_batches(self.model.interpret, *seen, settings=(self.steps,))
            for picture, one in zip(batch, found_objects(outputs, self.model.names()), strict=True):
                found = (
                    None if self.most or not self.config.framing else self._instead(one, picture)
                )
                yield [one] * (one.kind >= 0) if found is None else found

    def _instead(self, one: FoundObject, picture: np.ndarray) -> list[FoundObject] | None:
        """The objects of a `picture` that was read as `one`, unless that reading stands."""
        if not has_room(one, picture) or not (page := self._page(picture)).is_plain:
            return None
        if not (size := self.object_size or blobs.object_size([page.blobs])):
            return None if is_well_drawn(one) else []
        if (doubt := doubt_of(one, picture, size, blobs.count(page.blobs))) is None:
            return None
        if (scene := finding.scene_of(self.artist, page, self.object_size)) is None:
            return []
        objects = self._in_scene(page, scene)
        return objects if doubt.is_borne_out(one, objects) else None

    def _page(self, picture: ArrayLike) -> Page:
        discs = clutter.has_discs(self.artist.typical)
        return Page.survey(viewing.as_bytes(picture), self.config.ink, discs)

    def _in_scene(self, page: Page, scene: Scene | None) -> list[FoundObject]:
        if scene is None:
            return []
        oddest = _UNDRAWN / self.model.usual_misfit.numpy()
        size = scene.cell * self.config.shape[0]
        found = self._read(scene, page.picture.size[::-1])
        objects = [each for each in found if each.kind >= 0 and each.novelty < oddest]
        if self.config.framing:  # a frame makes any scrap as large as an object
            objects = [each for each in objects if max(each.box[2:]) > _SCRAP * size]
        boxes = np.reshape([each.box for each in objects], (-1, 4))
        return [objects[row] for row in reading_order(boxes)]

    def _read(self, scene: Scene, sides: tuple[int, int]) -> list[FoundObject]:
        reading = Rereading(self.model, scene, sides, self.steps, bool(self.most))
        lone, rest = reading.lone(self.artist)
        if self.most and len(lone) >= self.most:  # only the search says which gain most
            lone, rest = [], scene
        # A run on scenes keeps half of its steps for reading each object again.
        steps = self.steps // 2 + 1 if self.config.scenes else self.steps
        found = finding.find(self.artist, rest, steps, self.most and self.most - len(lone))
        return lone + (replace(reading, scene=rest).of(found, bool(lone)) if found.size else [])
