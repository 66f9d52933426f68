"""Where on a face each attribute lies."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.survey import Survey

_FADE = 4  # pixels, over which a region ends at the edge of its window


class Atlas(Composite):
    """Holds a `Survey`, and a window around each region that is drawn.

    `own` [B,C] marks one attribute for each face.

    Attributes:
        window: the rows and columns of every window.
        corners: [C,2], the top and left of each.
    """

    def __init__(self, config: PhotographicConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.side = side = config.image_size
        self.window = -(-3 * side // 64) * 8, -(-9 * side // 128) * 8

        def fixed(name: str, *shape: int) -> Any:
            shape = (len(config.label_names), *shape)
            return self.add_weight(shape, "zeros", trainable=False, name=name)

        self.is_drawn, self.corners = fixed("is_drawn"), fixed("corners", 2)
        self.regions, self.tone = fixed("regions", side, side), fixed("tone", side, side)
        self.follows = fixed("follows", len(config.label_names))

    @property
    def is_blank(self) -> bool:
        return not self.tone.numpy().any()

    def adopt(self, found: Survey) -> None:
        regions, corners = found.regions.copy(), np.zeros((len(found.regions), 2))
        for number in np.flatnonzero(found.is_drawn):
            places = np.argwhere(regions[number] > 0)
            centred = (places.min(0) + places.max(0) + 1 - self.window) // 2
            corners[number] = centred.clip(0, self.side - np.array(self.window))
            regions[number] *= np.outer(*map(self._within, corners[number], self.window))
        self.is_drawn.assign(found.is_drawn)
        self.regions.assign(regions)
        self.tone.assign(found.tone)
        self.follows.assign(found.follows)
        self.corners.assign(corners)

    def maps(self, own: tf.Tensor) -> list[tf.Tensor]:
        """The region and the tone, [B,S,S,1] each."""
        return [tf.tensordot(own, each, 1)[..., None] for each in (self.regions, self.tone)]

    def windows(self, maps: tf.Tensor, own: tf.Tensor, shifts: Any = 0) -> tf.Tensor:
        """[B,h,w,c] of `maps` [B,S,S,c], moved by `shifts` [B,2]."""
        corners = tf.cast(tf.round(own @ self.corners + shifts), tf.int32)
        for axis, length in enumerate(self.window):
            places = tf.clip_by_value(corners[:, axis, None] + tf.range(length), 0, self.side - 1)
            maps = tf.gather(maps, places, axis=axis + 1, batch_dims=1)
        return maps

    def holes(self, own: tf.Tensor) -> tf.Tensor:
        return self.windows(self.maps(own)[0], own)

    def in_place(self, windows: tf.Tensor, own: tf.Tensor) -> tf.Tensor:
        """[B,S,S,c], with zeros around the `windows` of the one attribute `own` [C]."""
        corner = tf.cast(tf.reduce_sum(own[:, None] * self.corners, 0), tf.int32)
        margins = tf.stack([corner, self.side - corner - self.window], 1)
        return tf.pad(windows, tf.pad(margins, [[1, 1], [0, 0]]))

    def _within(self, start: int, length: int) -> np.ndarray:
        """[S]: falls to 0 at each end of a window, unless the face ends there too."""
        steps = np.arange(self.side) - start
        rising = steps + _FADE * (start == 0)
        falling = length - 1 - steps + _FADE * (start + length == self.side)
        return (np.minimum(rising, falling) / _FADE).clip(0, 1)
