"""The generative capsule autoencoder."""

import functools
import math
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.errors import UsageError
from tf_caps.figure.frame import placed_in
from tf_caps.figure.isolation import as_floats
from tf_caps.figure.sampling import sides
from tf_caps.layers.augmentation.views import RandomView
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.gcae import objective, score, viewing
from tf_caps.models.gcae.capsules import PIXEL_DEVIATION, DrawingCapsules
from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.models.gcae.distribution import CapsuleImages
from tf_caps.models.gcae.encoder import Guesser
from tf_caps.models.gcae.found import FoundObject, found_objects, located
from tf_caps.models.gcae.score import Candidates


@keras.saving.register_keras_serializable("tf_caps")
class GenerativeCapsuleAutoencoder(ConfiguredModel[GcaeConfig]):
    """K capsules each draw one kind of object, and the one that draws an image best is its cluster.

    Calling it on pictures [B,h,w,C] returns "cluster" [B], which is -1 for a blank one, and the
    other fields of a `FoundObject` with a batch axis.

    A training batch is a dict of "view" and "kind". `fit` takes pictures, and gives each to the
    capsule that draws it best at that step.
    """

    config_type = GcaeConfig

    def __init__(self, config: GcaeConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.guesser = Guesser(config, name="guesser")
        self.capsules = DrawingCapsules(config, name="capsules")
        self.distort = RandomView(0, 12.0, 0.15, 0.15, 0.06, 0.04, name="distort")
        self.usual_misfit = self.add_weight((), "ones", trainable=False, name="usual_misfit")
        self.seeds = keras.random.SeedGenerator()
        # In a dict, TensorFlow would find the traced functions and export them.
        self._kept = SimpleNamespace(functions={})
        self.built = True

    def call(self, images: tf.Tensor, refine_steps: int | None = None) -> Tensors:
        images = as_floats(images)
        return self.interpret(*viewing.see(self.config, images), sides(images), refine_steps)

    def explain(
        self, images: Iterable[ArrayLike], refine_steps: int | None = None
    ) -> list[list[FoundObject]]:
        """The objects in each picture [h,w] or [h,w,C]: uint8, or floats in [0, 1], of any size."""
        return list(self.explain_each(images, refine_steps))

    def explain_each(
        self, images: Iterable[ArrayLike], refine_steps: int | None = None
    ) -> Iterator[list[FoundObject]]:
        """As `explain`, holding only a few pictures at a time."""
        for batch in viewing.seen_batches(self.config, images):
            objects = found_objects(self.traced("interpret", refine_steps)(*batch), self.names())
            yield from ([each] if each.kind >= 0 else [] for each in objects)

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

    def names(self) -> tuple[str, ...]:
        """Of each kind, or "" for one that has none."""
        return tuple(self.cluster_names.get(kind, "") for kind in range(self.config.num_clusters))

    def search(self, views: tf.Tensor, refine_steps: int | None = None) -> Candidates:
        """The best few readings of `views` [B,H,W,C]."""
        steps = self.config.refine_steps if refine_steps is None else refine_steps
        candidates = score.shortlist(self.guesser.guess(views))
        return score.search(views, self.capsules, candidates, steps)

    def describe(
        self, views: tf.Tensor, found: Candidates, frame: tf.Tensor, sides: tf.Tensor
    ) -> Tensors:
        """The outputs for the first of the candidates."""
        kinds, latents = found.kinds[:, 0], found.latents[:, 0]
        is_blank = tf.reduce_max(views, [1, 2, 3]) <= viewing.FAINT
        return located(self.capsules.choose(kinds), latents, views.shape[1:3], frame, sides) | {
            "cluster": tf.where(is_blank, -1, kinds),
            "confidence": tf.nn.softmax(found.scores / score.TEMPERATURE)[:, 0],
            "novelty": misfit(views, found.scores[:, 0]) / self.usual_misfit,
            "view": views,
        }

    def traced(self, method: str, *settings: Any) -> Any:
        """A method of batches of tensors and then `settings`, traced once for all batch sizes."""
        if (method, settings) not in self._kept.functions:
            self._kept.functions[method, settings] = _Traced(getattr(self, method), settings)
        return self._kept.functions[method, settings]

    def term_weights(self) -> dict[str, float]:
        return objective.weights(self.config)

    def unweighted_terms(self, batch: Tensors, training: bool) -> Terms:
        views = self.distort(batch["view"]) if training else batch["view"]
        guess, seeds = self.guesser.guess(views, training), self.seeds if training else None
        return objective.terms(self.capsules, guess, views, batch["kind"], seeds)

    def prepared(self, data: Any) -> Tensors:
        views, _ = viewing.see(self.config, as_floats(super().prepared(data)))
        return {"view": views, "kind": self.search(views, 0).kinds[:, 0]}

    def interpret(
        self, views: tf.Tensor, frame: tf.Tensor, sides: tf.Tensor, refine_steps: int | None
    ) -> Tensors:
        return self.describe(views, self.search(views, refine_steps), frame, sides)


def misfit(views: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """[B]: how far `scores` fall short of a perfect drawing, allowing for the amount of ink."""
    perfect = -math.log(PIXEL_DEVIATION * math.sqrt(2 * math.pi)) * views.shape[1:].num_elements()
    return (perfect - scores) / tf.sqrt(tf.reduce_sum(views, [1, 2, 3]) + 10)


class _Traced:
    def __init__(self, method: Any, settings: tuple[Any, ...]) -> None:
        function = tf.function(lambda *tensors: method(*tensors, *settings), autograph=False)
        self._concrete = functools.cache(function.get_concrete_function)

    def __call__(self, *batches: Any) -> Any:
        tensors = list(map(tf.convert_to_tensor, batches))
        specs = (tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in tensors)
        return self._concrete(*specs)(*tensors)
