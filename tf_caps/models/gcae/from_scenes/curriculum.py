"""Learning from scenes alone: first from blobs, then from the objects that the model finds."""

import itertools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from scipy.optimize import linear_sum_assignment
from tqdm import tqdm

from tf_caps.data import Split, index_batches
from tf_caps.data.scenes.pictures import Scenes
from tf_caps.errors import UsageError
from tf_caps.evaluation.clustering import contingency
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.models.gcae.rehearsal import rehearse
from tf_caps.models.gcae.start import place_homes, set_shares
from tf_caps.scenes import blobs, finding, separation
from tf_caps.scenes.page import Page
from tf_caps.scenes.redundancy import unwanted_kinds, variety
from tf_caps.scenes.sorting import sorted_objects

# The shares of the steps at which the scenes are explained anew.
_EXPLAIN_AT = (0.2, 0.4, 0.6)
_MOST_VIEWS = 5000
_HASTY_STEPS = 8


class ExplainedScenes(Curriculum):
    """Holds the views of up to 5,000 objects and their kinds, and renews them at milestones."""

    def __init__(self, model: CapsuleNetworks, scenes: Scenes) -> None:
        self.model, self.scenes, self.config = model, scenes, model.config
        steps = self.config.steps
        self.milestones = sorted({int(share * steps) for share in (0, *_EXPLAIN_AT, 1)})
        self.views = tf.Variable(np.zeros((_MOST_VIEWS, *self.config.shape), "uint8"), False)
        self.kinds = tf.Variable(np.full(_MOST_VIEWS, -1, "int32"), False)
        self.state = {"views": self.views, "kinds": self.kinds}

    def batches(self, start: int) -> tf.data.Dataset:
        views, kinds = self._held()

        def batch(_: tf.Tensor, rows: tf.Tensor) -> Tensors:
            return {"view": views.gather(rows), "kind": tf.gather(kinds, rows)}

        rows = index_batches(len(views), self.config.batch_size, self.config.seed, start)
        return rows.map(batch).prefetch(2)

    def at_milestone(self, step: int) -> None:
        config = self.config
        if step == config.steps:
            rehearse(self.model, config.rehearsal_steps, (config.seed, step))
            return
        if step:
            steps = max(config.rehearsal_steps // 3, 1)
            rehearse(self.model, steps, (config.seed, step), self._unwanted())
        every = (
            self._objects(step) if step else ((view, -1) for view in _blobs(config, self.scenes))
        )
        found = list(itertools.islice(every, _MOST_VIEWS))
        if len(found) >= config.num_clusters:
            self._learn_from(*map(np.array, zip(*found, strict=True)))
        elif not step:
            raise UsageError(
                f"The training pictures hold {len(found)} separate blobs that fit a view of "
                f"{config.object_size:g} pixels, too few for {config.num_clusters} clusters. Add "
                "pictures, lower num_clusters, or raise object_size."
            )

    def _learn_from(self, pixels: np.ndarray, former: np.ndarray) -> None:
        """Sorts the views afresh, which merges duplicates and gives their capsules other kinds."""
        count, pixels = self.config.num_clusters, np.rint(255 * pixels.clip(0, 1)).astype("uint8")
        views = Split.from_arrays(pixels)
        parts = sorted_objects(views, count, self.config.seed)
        table = contingency(parts, former, (count, count + 1))[:, :-1]
        _, heirs = linear_sum_assignment(table, maximize=True)
        kinds = heirs[parts].astype("int32")
        is_new = table[np.arange(count), heirs] < 0.5 * np.bincount(parts, minlength=count)
        rows = np.flatnonzero(is_new[parts])
        place_homes(self.model.capsules, views.subset(rows), kinds[rows])
        set_shares(self.model.capsules, kinds)
        self.model.variety.assign(variety(pixels.max(3) / 255, kinds))
        spare = _MOST_VIEWS - len(kinds)
        self.views.assign(np.pad(pixels, [(0, spare), (0, 0), (0, 0), (0, 0)]))
        self.kinds.assign(np.pad(kinds, (0, spare), constant_values=-1))

    def _unwanted(self) -> list[int]:
        views, kinds = self._held()
        return unwanted_kinds(views.read(np.arange(len(views))).max(3), kinds)

    def _held(self) -> tuple[Split, np.ndarray]:
        kinds = self.kinds.numpy()
        return Split.from_arrays(self.views.numpy()[kinds >= 0]), kinds[kinds >= 0]

    def _objects(self, step: int) -> Iterator[tuple[np.ndarray, int]]:
        config, artist = self.config, self.model.artist()
        for page in _pages(config, self.scenes, step):
            if scene := finding.scene_of(artist, page, config.object_size):
                found = finding.find(artist, scene, _HASTY_STEPS)
                for view, kind in zip(separation.apart(scene.ink, found), found.kinds, strict=True):
                    yield blobs.centred(view, config.shape[:2]), kind


def blob_sample(config: GcaeConfig, scenes: Scenes) -> Split:
    """The views that a training would start from."""
    views = np.array(list(itertools.islice(_blobs(config, scenes), _MOST_VIEWS)))
    return Split.from_arrays(views.reshape(-1, *config.shape).clip(0, 1))


def _pages(config: GcaeConfig, scenes: Scenes, step: int) -> Iterator[Page]:
    order = np.random.default_rng([config.seed, step]).permutation(len(scenes))
    pictures = tqdm(scenes.subset(order), "Explaining scenes", leave=False, disable=None)
    pages = (Page.survey(pixels, config.ink) for pixels in pictures)
    return (page for page in pages if page.is_plain)


def _blobs(config: GcaeConfig, scenes: Scenes) -> Iterator[np.ndarray]:
    for page in _pages(config, scenes, 0):
        yield from blobs.blob_views(page.ink(config.cell, config.shape[2]), config.shape[:2])
