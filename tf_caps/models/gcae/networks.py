"""The model's networks, and what they do with views that are already cut out."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.layers.augmentation.views import RandomView
from tf_caps.models import clusters
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.gcae import objective, score, viewing
from tf_caps.models.gcae.capsules import DrawingCapsules
from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.models.gcae.encoder import Guesser
from tf_caps.models.gcae.found import located
from tf_caps.models.gcae.score import Candidates
from tf_caps.models.inference import Traces
from tf_caps.scenes.artist import Artist, Neighbors
from tf_caps.scenes.objective import TEMPERATURE
from tf_caps.scenes.proposer import Proposer

# Factors on the prior of two log-scales, the angle, the shear and the shift. A model of framed
# objects has seen them upright, and of one size and place, as those of a scene are not.
_SLACK_IF_FRAMED = (0.5, 0.5, 0.5, 0.05, 0.2, 0.2)
_LITTLE_VARIETY = 0.2  # handwriting has about 0.7


class CapsuleNetworks(ConfiguredModel[GcaeConfig]):
    """A guesser, capsules that draw, and a proposer. A training batch has "view" and "kind"."""

    config_type = GcaeConfig

    def __init__(self, config: GcaeConfig, **kwargs: Any) -> None:
        config.require(config.num_clusters > 0, "num_clusters", "a number; only `train` takes auto")
        super().__init__(config, **kwargs)
        self.guesser = Guesser(config, name="guesser")
        self.capsules = DrawingCapsules(config, name="capsules")
        self.distort = RandomView(0, 12.0, 0.15, 0.15, 0.06, 0.04, name="distort")
        self.usual_misfit = self.add_weight((), "ones", trainable=False, name="usual_misfit")
        self.variety = self.add_weight((), "zeros", trainable=False, name="variety")
        self.seeds = keras.random.SeedGenerator()
        self.proposer = Proposer(config.num_clusters, config.shape[2], name="proposer")
        self.proposer.trainable = False  # it is trained apart
        self._traces = Traces()
        self.built = True

    def names(self) -> tuple[str, ...]:
        """Of each kind, or "" for one that has none."""
        return clusters.names_of(self)

    def search(self, views: tf.Tensor, refine_steps: int | None = None) -> Candidates:
        """The best few readings of `views` [B,H,W,C]."""
        steps = self.config.refine_steps if refine_steps is None else refine_steps
        guess = self.guesser.guess(views)
        if not self.config.scenes:
            return score.search(views, self.capsules, score.shortlist(guess), steps)
        # What a neighbour leaves in a view misleads the capsules more than the encoder.
        found = score.search(views, self.capsules, score.shortlist(guess, 4), steps)
        hints = TEMPERATURE * tf.gather(guess.logits, found.kinds, batch_dims=1)
        return found._replace(scores=found.scores + hints).best(found.kinds.shape[1])

    def interpret(
        self, views: tf.Tensor, frame: tf.Tensor, sides: tf.Tensor, refine_steps: int | None
    ) -> Tensors:
        """The outputs for `views` whose `frame` [B,2,3] lies in pictures with `sides` [B,2]."""
        kinds, latents, scores = self.search(views, refine_steps)
        confidence = tf.nn.softmax(scores / TEMPERATURE)[:, 0]
        return self.describe(views, kinds[:, 0], latents[:, 0], confidence, frame, sides)

    def describe(
        self,
        views: tf.Tensor,
        kinds: tf.Tensor,
        latents: tf.Tensor,
        confidence: tf.Tensor,
        frame: tf.Tensor,
        sides: tf.Tensor,
    ) -> Tensors:
        """The outputs for objects whose `kinds` [B] and `latents` [B,L] are settled."""
        outputs = located(self.capsules.choose(kinds), latents, views.shape[1:3], frame, sides)
        missed, ink = (tf.reduce_sum(x**2, [1, 2, 3]) for x in (outputs["drawing"] - views, views))
        return outputs | {
            "cluster": tf.where(tf.reduce_max(views, [1, 2, 3]) > viewing.FAINT, kinds, -1),
            "confidence": confidence,
            "novelty": missed / (ink + 1) / self.usual_misfit,
            "view": views,
        }

    def drawings(self, kinds: tf.Tensor, latents: tf.Tensor) -> tf.Tensor:
        """Views [N,H,W,C]."""
        chosen = self.capsules.choose(kinds)
        return chosen.drawing(chosen.place(latents), self.config.shape)

    def in_batches(self, method: Any, *arrays: Any, settings: tuple[Any, ...] = ()) -> Any:
        """Traces `method` once, and runs it on the rows of `arrays` with `settings` after them."""
        return self._traces.in_batches(method, arrays, settings)

    def artist(self) -> Artist:
        """The model with its present weights, as the search for a scene's objects needs it."""
        config, variety = self.config, float(self.variety.numpy())
        slack = np.ones(config.latent_size, "float32")
        if config.scenes:  # what varies much must be free to bend
            slack *= np.clip(_LITTLE_VARIETY / (variety + 1e-6), 0.5, 1).round(1) ** 2
        elif config.framing:
            slack[config.code_size :][:6] = _SLACK_IF_FRAMED
        kinds = np.arange(config.num_clusters, dtype="int32")
        typical = self.in_batches(self.drawings, kinds, np.tile(0 * slack, (len(kinds), 1)))

        def refine(views: Any, kinds: Any, latents: Any, around: Neighbors, *settings: Any) -> Any:
            given = views, kinds, latents, *around
            return self.in_batches(self._refine_among, *given, settings=settings)

        return Artist(typical, self._propose, refine, slack, overlaps=not config.scenes)

    def term_weights(self) -> dict[str, float]:
        return objective.weights(self.config)

    def unweighted_terms(self, batch: Tensors, training: bool) -> Terms:
        strength = 0.4 if self.config.scenes else 1.0  # there, size and slope tell kinds apart
        views = self.distort(batch["view"], strength=strength) if training else batch["view"]
        guess, seeds = self.guesser.guess(views, training), self.seeds if training else None
        return objective.terms(self.capsules, guess, views, batch["kind"], seeds)

    def _refine_among(
        self, views: tf.Tensor, kinds: tf.Tensor, latents: tf.Tensor, *rest: Any
    ) -> tuple[tf.Tensor, tf.Tensor]:
        *neighbors, steps, stiffness = rest
        parts = score.around(self.capsules, views.shape[1:3], *neighbors)
        start = Candidates(kinds[:, None], latents[:, None], None)
        latents = score.refined(views, self.capsules, start, steps, parts, stiffness).latents[:, 0]
        return latents, self.drawings(kinds, latents)

    def _propose(self, ink: np.ndarray) -> np.ndarray:
        # On some CPUs, oneDNN convolves a batch of one 500 times slower than a batch of two.
        spec = tf.TensorSpec([2, None, None, ink.shape[2]])
        return self._traces.of(self.proposer.call, (spec,), ())(np.stack([ink, ink])).numpy()[0]
