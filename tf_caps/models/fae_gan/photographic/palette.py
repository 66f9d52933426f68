"""The colours at which retouching aims."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.photographic.tones import grey_of, light_around, tone_under

# A clear case passes its state's tone by a share of the way, and keeps a share of what is unusual
# in the photo's. A face's middle goes less far and keeps more, or it would be another person's.
_BEYOND, _BEYOND_IN_MIDDLE = 0.2, -0.1
_KEPT, _KEPT_IN_MIDDLE = 0.1, 0.75
_HELD_BACK = 0.08  # times the square of a lift, since what was very dark has no detail to light up


class Palette(Composite):
    """Holds the usual tone of each attribute's thing, without the attribute and with it."""

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tones = self.add_weight((2, count, 3), "zeros", name="tones")

    def study(self, attribute: int, images: tf.Tensor, mask: tf.Tensor, labels: np.ndarray) -> None:
        """From real `images` [n,S,S,3], the `mask` of its thing, and its `labels` [n]."""
        seen = np.array(tone_under(images, mask) - light_around(images, mask).adds)[:, 0, 0]
        tones = self.tones.numpy()
        for state in (0, 1):
            is_like = labels == state
            tones[state, attribute] = usual_tone(seen[is_like] if is_like.any() else seen)
        self.tones.assign(tones)

    def aim(self, images: tf.Tensor, mask: tf.Tensor, own: tf.Tensor, adds: tf.Tensor) -> tf.Tensor:
        """The tone for each face as it gains its `own` attribute, if `adds` [B,1], or loses it."""
        light, ways = light_around(images, mask), tf.cast(adds, "float32")
        old, new = (
            tf.matmul(tf.concat([own * (1 - x), own * x], 1), tf.reshape(self.tones, [-1, 3]))
            for x in (1 - ways, ways)
        )
        old, new = (each[:, None, None] + light.adds for each in (old, new))
        tone, in_middle = tone_under(images, mask), light.hidden**2
        beyond = _BEYOND + (_BEYOND_IN_MIDDLE - _BEYOND) * in_middle
        kept = _KEPT + (_KEPT_IN_MIDDLE - _KEPT) * in_middle
        aim = new + beyond * (new - old) + kept * (tone - old)
        aim -= _HELD_BACK * tf.nn.relu(grey_of(aim - tone)) ** 2
        return tf.clip_by_value(aim, np.log(0.03), np.log(0.92))


def usual_tone(tones: np.ndarray) -> np.ndarray:
    """Of `tones` [n,3]. A median of each channel would make black, grey and blond into green."""
    grey = tones.mean(1, keepdims=True)
    return np.median(grey) + np.median(tones - grey, 0)
