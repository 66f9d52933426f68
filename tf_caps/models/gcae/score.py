"""How well a capsule draws a view, and the search for the capsule that draws it best.

score = log p(view | kind, latents) + log p(latents) + log p(kind)
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import tensorflow as tf

from tf_caps.models.gcae.capsules import Chosen, DrawingCapsules, Placed
from tf_caps.models.gcae.encoder import Guess

# However many kinds there are, so many draw a view, and so many go on after a third of the steps.
_SHORTLIST, _FINALISTS = 10, 3
# In a search the prior counts double, or a capsule would bend to take in a stray mark.
_STIFFNESS = 2.0
_RATE, _DECAYS = 0.35, (0.7, 0.9)


class Candidates(NamedTuple):
    """S readings of each view: `kinds` [B,S], `latents` [B,S,L] and `scores` [B,S]."""

    kinds: tf.Tensor
    latents: tf.Tensor
    scores: tf.Tensor

    def best(self, count: int) -> Self:
        """The highest score first."""
        order = tf.math.top_k(self.scores, min(count, self.kinds.shape[1])).indices
        return type(self)(*(tf.gather(each, order, batch_dims=1) for each in self))


def score(
    views: tf.Tensor,
    capsules: Chosen,
    latents: tf.Tensor,
    stiffness: float | tuple[float, ...] = 1.0,
    others: Placed | None = None,
) -> tf.Tensor:
    """[N], for `views` [N,H,W,C]. The parts of `others` join the same mixture."""
    parts = capsules.place(latents)
    if others is not None:
        parts = Placed(*(tf.concat(pair, 1) for pair in zip(parts, others, strict=True)))
    prior = -0.5 * tf.reduce_sum(tf.square(latents) * stiffness + math.log(2 * math.pi), 1)
    return capsules.mixture(parts, views.shape[1:3]).log_prob(views) + prior + capsules.log_share


def shortlist(guess: Guess, count: int = _SHORTLIST) -> Candidates:
    """Its scores are only the encoder's logits."""
    logits, kinds = tf.math.top_k(guess.logits, min(count, guess.logits.shape[1]))
    return Candidates(kinds, tf.gather(guess.latents, kinds, batch_dims=1), logits)


def search(
    views: tf.Tensor,
    capsules: DrawingCapsules,
    candidates: Candidates,
    steps: int,
) -> Candidates:
    """The best few `candidates`, best first, after `steps` gradient steps on their latents."""
    finalists = refined(views, capsules, candidates, steps // 3).best(_FINALISTS)
    if not steps:
        return finalists
    return refined(views, capsules, finalists, steps - steps // 3).best(_FINALISTS)


def refined(
    views: tf.Tensor,
    capsules: DrawingCapsules,
    candidates: Candidates,
    steps: int,
    others: Placed | None = None,
    stiffness: float | tuple[float, ...] = _STIFFNESS,
) -> Candidates:
    """Every candidate with its score, in the same order."""
    count, size = candidates.latents.shape[1:]
    chosen = capsules.choose(tf.reshape(candidates.kinds, [-1])).frozen()
    views = tf.repeat(views, count, 0)
    others = others and Placed(*(tf.repeat(each, count, 0) for each in others))

    def scored(latents: tf.Tensor) -> tf.Tensor:
        return score(views, chosen, latents, stiffness, others)

    latents = tf.reshape(candidates.latents, [-1, size])
    latents = _ascend(scored, latents, steps) if steps else latents
    scores = tf.reshape(scored(latents), [-1, count])
    return Candidates(candidates.kinds, tf.reshape(latents, [-1, count, size]), scores)


def around(
    capsules: DrawingCapsules,
    size: tuple[int, int],
    kinds: tf.Tensor,
    latents: tf.Tensor,
    offsets: tf.Tensor,
    is_there: tf.Tensor,
) -> Placed:
    """The parts of J other objects, whose views lie `offsets` [N,J,2] rows and columns away."""
    parts = capsules.choose(tf.reshape(kinds, [-1])).place(
        tf.reshape(latents, [-1, latents.shape[2]])
    )
    shifts = tf.reshape(offsets * [2 / (side - 1) for side in size], [-1, 1, 2, 1])[:, :, ::-1]
    poses = parts.poses + shifts * [0.0, 0.0, 1.0]
    moved = poses, parts.presence * tf.reshape(is_there, [-1, 1]), parts.colors
    count = kinds.shape[1] * poses.shape[1]
    return Placed(*(tf.reshape(each, [-1, count, *each.shape[2:]]) for each in moved))


def _ascend(function: Callable[[tf.Tensor], tf.Tensor], start: tf.Tensor, steps: int) -> tf.Tensor:
    """Adam at a falling rate. Keras's would need a variable of each batch's size."""
    fast, slow = _DECAYS

    def step(done: tf.Tensor, point: tf.Tensor, mean: tf.Tensor, square: tf.Tensor) -> tuple:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(point)
            value = function(point)
        slope = tf.ensure_shape(tape.gradient(value, point), point.shape)
        mean, square = fast * mean + (1 - fast) * slope, slow * square + (1 - slow) * slope**2
        deviation = tf.sqrt(square / (1 - slow ** (done + 1))) + 0.1
        move = _RATE * (1 - done / steps) * mean / (1 - fast ** (done + 1)) / deviation
        return done + 1, point + move, mean, square

    state = (tf.constant(0.0), start, tf.zeros_like(start), tf.zeros_like(start))
    return tf.while_loop(lambda done, *_: done < steps, step, state)[1]
