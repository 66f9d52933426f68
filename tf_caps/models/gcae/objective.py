"""The loss: each view is drawn by the capsule of its kind."""

import keras
import numpy as np
import tensorflow as tf

from tf_caps.layers.replicas import uniform_noise
from tf_caps.models.descent import Terms
from tf_caps.models.gcae.capsules import DrawingCapsules
from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.models.gcae.encoder import Guess
from tf_caps.models.gcae.score import score

# Noise on the code makes every code near a real one draw something real.
_CODE_NOISE = 0.3
_MARGIN = 15.0


def weights(config: GcaeConfig) -> dict[str, float]:
    return {"score": -1.0, "rival_score": -0.3, "guess": 10.0, "contrast": config.contrast_weight}


def terms(
    capsules: DrawingCapsules,
    guess: Guess,
    views: tf.Tensor,
    kinds: tf.Tensor,
    seeds: keras.random.SeedGenerator | None,
) -> Terms:
    """For `views` [B,H,W,C] of `kinds` [B]. Without `seeds` there is no noise.

    A rival is another kind that looks likely. `rival_score` teaches the encoder alone to make the
    best of it, so that capsules compete fairly. `contrast` teaches the capsules to beat it.
    """
    own = tf.gather(guess.latents, kinds, batch_dims=1)
    odds = tf.stop_gradient(guess.logits) / 2 - 1e4 * tf.one_hot(kinds, guess.logits.shape[1])
    if seeds is not None:
        is_code = np.arange(own.shape[1]) < capsules.hidden.shape[1] - 1
        own += np.float32(_CODE_NOISE * is_code) * tf.math.ndtri(_uniform(own, seeds))
        odds -= tf.math.log(-tf.math.log(_uniform(odds, seeds)))
    rivals = tf.argmax(odds, 1, tf.int32)
    rival, other = capsules.choose(rivals), tf.gather(guess.latents, rivals, batch_dims=1)
    own_score = score(views, capsules.choose(kinds), own)
    lead = own_score - score(views, rival, tf.stop_gradient(other))
    by_view = {
        "score": own_score,
        "rival_score": score(views, rival.frozen(), other),
        "guess": tf.nn.sparse_softmax_cross_entropy_with_logits(kinds, guess.logits),
        "contrast": _MARGIN * tf.nn.softplus(-lead / _MARGIN),
    }
    return {name: tf.reduce_mean(values) for name, values in by_view.items()}


def _uniform(like: tf.Tensor, seeds: keras.random.SeedGenerator) -> tf.Tensor:
    return 0.5 + uniform_noise(like, 0.49999, seeds)
