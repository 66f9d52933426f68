"""The generative capsule autoencoder, as its users meet it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.clustering.descriptors import descriptors
from tf_caps.clustering.partition import partition
from tf_caps.data import Split
from tf_caps.errors import UsageError
from tf_caps.figure.frame import placed_in
from tf_caps.figure.isolation import as_floats
from tf_caps.figure.sampling import sides
from tf_caps.models import clusters
from tf_caps.models.base import Tensors
from tf_caps.models.fit_data import FitData
from tf_caps.models.gcae import evaluation, start, viewing
from tf_caps.models.gcae.config import PredictSettings
from tf_caps.models.gcae.distribution import CapsuleImages
from tf_caps.models.gcae.explaining import Explainer
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.models.gcae.rehearsal import rehearse
from tf_caps.models.gcae.several import holds_several
from tf_caps.models.settings import typed_settings

_FITTED_ON = 10_000
_STEPS_BEFORE_SORTING = 500  # capsules that cannot draw yet would sort at random


@keras.saving.register_keras_serializable("tf_caps")
class GenerativeCapsuleAutoencoder(CapsuleNetworks):
    """K capsules each draw one kind of object, and the one that draws an image best is its cluster.

    Calling it on pictures [B,h,w,C] reads one object in each. It returns "cluster" [B] and the
    other fields of a `FoundObject` with a batch axis. The cluster is -1 for a blank picture, and
    for one that holds "several" [B] objects, which only `explain` can read.

    `fit` takes pictures. It starts as `train` does, and from its 500th step gives each picture to
    the capsule that draws it best.
    """

    model_name = "gcae"
    _first_kinds: Callable[[tf.Tensor], tf.Tensor] | None = None

    @property
    def takes_bytes(self) -> bool:
        return True

    def call(self, images: tf.Tensor, refine_steps: int | None = None) -> Tensors:
        images = as_floats(images)
        one = self.interpret(*viewing.see(self.config, images), sides(images), refine_steps)
        several = tf.zeros_like(one["cluster"], bool)
        if self.config.framing:
            several = holds_several(images, one)
        return one | {
            "several": several,
            "cluster": tf.where(several, -1, one["cluster"]),
            "confidence": tf.where(several, 0.0, one["confidence"]),
        }

    def explain(
        self,
        images: Iterable[ArrayLike],
        refine_steps: int | None = None,
        max_objects: int | None = None,
        object_size: float | None = None,
    ) -> list[list[FoundObject]]:
        """The objects in each picture [h,w] or [h,w,C]: uint8, or floats in [0, 1], of any size.

        A picture gets as many objects as it holds, in reading order, or at most `max_objects`.
        `object_size` is the side in pixels of a square that holds the larger ones.
        """
        return list(self.explain_each(images, refine_steps, max_objects, object_size))

    def explain_each(
        self,
        images: Iterable[ArrayLike],
        refine_steps: int | None = None,
        max_objects: int | None = None,
        object_size: float | None = None,
    ) -> Iterator[list[FoundObject]]:
        """As `explain`, holding only a few pictures at a time."""
        asked = PredictSettings(refine_steps, max_objects, object_size)
        typed_settings(PredictSettings, vars(asked), strict=False)
        if isinstance(images, np.ndarray) and images.shape[2:] == (1,):
            raise UsageError("This array is one picture. Put a single picture in a list.")
        if isinstance(images, np.ndarray) and images.ndim > 2 and self.config.pixel_range:
            parts = clusters.parts_of(self.config, images)
            images = [np.asarray(each()) for part in parts for each in part.openers()]
        return Explainer(self, asked).each(images)

    def cluster(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n]: the kind of each picture's first object, or -1 if it has none."""
        return np.array([each[0].kind if each else -1 for each in self.explain_each(images)], int)

    def embed(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """[n,192]: the encoder's features of each picture's first object, or zeros."""
        return self.embed_objects([next(iter(each), None) for each in self.explain_each(images, 0)])

    def embed_objects(self, objects: Sequence[FoundObject | None]) -> np.ndarray:
        blank = np.zeros(self.config.shape, "float32")
        views = np.array([*(each.view if each else blank for each in objects), blank])
        features = self.in_batches(self.guesser.network.call, views)[:-1]
        return features * np.array([each is not None for each in objects])[:, None]

    def draw(
        self,
        kind: ArrayLike,
        pose: ArrayLike | None = None,
        code: ArrayLike | None = None,
        size: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """Pictures [...,H,W,C] of `kind` [...] at `pose` [...,2,3] with `code` [...,Z].

        Leading axes broadcast. By default the object is typical of its kind and fills a view.
        """
        config, kind = self.config, np.asarray(kind)
        pose = np.eye(2, 3) if pose is None else np.asarray(pose)
        code = np.zeros(config.code_size) if code is None else np.asarray(code)
        if kind.dtype.kind not in "iu" or np.any((kind < 0) | (kind >= config.num_clusters)):
            raise UsageError(f"A kind is a whole number from 0 to {config.num_clusters - 1}.")
        if pose.shape[-2:] != (2, 3) or code.shape[-1:] != (config.code_size,):
            raise UsageError(
                f"A pose has shape [...,2,3] and a code [...,{config.code_size}], "
                f"but they have {list(pose.shape)} and {list(code.shape)}."
            )
        batch = np.broadcast_shapes(kind.shape, pose.shape[:-2], code.shape[:-1])

        def rows(values: np.ndarray, *own: int) -> np.ndarray:
            return np.broadcast_to(values, (*batch, *own)).reshape(-1, *own)

        chosen = self.capsules.choose(rows(kind).astype("int32"))
        latents = np.pad(rows(code, config.code_size), [(0, 0), (0, 6 + config.shape[2])])
        parts = chosen.place(np.float32(latents))
        parts = parts._replace(poses=placed_in(np.float32(rows(pose, 2, 3)), parts.poses))
        drawings = chosen.drawing(parts, size or config.shape).numpy()
        return drawings.reshape(*batch, *drawings.shape[1:])

    def sample(self, count: int, kind: int | None = None, seed: int | None = None) -> np.ndarray:
        """[count,H,W,C]: new objects, upright and centred, of one `kind` or of any."""
        random, shares = np.random.default_rng(seed), np.exp(self.capsules.log_shares.numpy())
        kinds = random.choice(len(shares), count, p=shares / shares.sum()) if kind is None else kind
        return self.draw(kinds, code=random.normal(size=(count, self.config.code_size)))

    def distribution(self) -> CapsuleImages:
        """The model's distribution over views. It reads the weights as they are when it is used."""
        return CapsuleImages(self.capsules, self.search, self.config.shape)

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        """The start of a training, without which one capsule would soon draw everything."""
        views = self._views_of(x)
        pixels = self._pixels(views)
        if self.capsules.has_kinds:
            kinds = self.in_batches(self.search, pixels, settings=(0,)).kinds[:, 0]
        else:
            kinds, _ = partition(descriptors(views), self.config.num_clusters, self.config.seed)
            start.place_homes(self.capsules, views, kinds)
            start.set_shares(self.capsules, kinds)
        self._first_kinds = start.by_nearest(pixels, kinds)
        self.train_function = None  # it holds those of an earlier `fit`
        return []

    def after_fit(self, x: FitData) -> None:
        """Counts the kinds, sets the level of novelty, and trains the proposer."""
        views, steps = self._views_of(x), int(self.optimizer.iterations)
        pixels = self._pixels(views)
        kinds = self.in_batches(self.search, pixels, settings=(0,)).kinds[:, 0]
        start.set_shares(self.capsules, kinds)
        evaluation.fit_novelty(self, views)
        rehearsed = min(int(self.config.rehearsal_ratio * steps) + 1, self.config.rehearsal_steps)
        rehearse(self, rehearsed, (self.config.seed, steps), real=(pixels, kinds))

    def prepared(self, data: Any) -> Tensors:
        views, _ = viewing.see(self.config, as_floats(super().prepared(data)))
        kinds = self.search(views, 0).kinds[:, 0]
        if self._first_kinds:
            is_early = self.optimizer.iterations < _STEPS_BEFORE_SORTING
            kinds = tf.where(is_early, self._first_kinds(views), kinds)
        return {"view": views, "kind": kinds}

    def _pixels(self, views: Split) -> np.ndarray:
        return np.asarray(viewing.cleared(self.config, views.read(np.arange(len(views)))))

    def _views_of(self, x: FitData) -> Split:
        return Split.from_arrays(viewing.seen(self.config, x.sample(_FITTED_ON)[0])[0].clip(0, 1))
