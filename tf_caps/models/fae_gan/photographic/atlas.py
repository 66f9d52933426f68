"""Where on a face each attribute lies."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.layers.augmentation.views import displace
from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.moulds import VEIL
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

        count = len(config.label_names)

        def fixed(name: str, *shape: int) -> Any:
            return self.add_weight(shape, "zeros", trainable=False, name=name)

        self.is_drawn, self.is_retouched = fixed("is_drawn", count), fixed("is_retouched", count)
        self.regions = fixed("regions", 2, count, side, side)
        self.moulds = fixed("moulds", count, side, side, 5)
        self.follows, self.corners = fixed("follows", count, count), fixed("corners", count, 2)

    @property
    def is_blank(self) -> bool:
        return not (self.regions.numpy().any() or self.moulds.numpy().any())

    def adopt(self, found: Survey) -> None:
        regions, corners = found.regions.copy(), np.zeros((len(found.is_drawn), 2))
        for number in np.flatnonzero(found.is_drawn & regions.any((0, 2, 3))):
            places = np.argwhere(regions[:, number].any(0))
            centred = (places.min(0) + places.max(0) + 1 - self.window) // 2
            corners[number] = centred.clip(0, self.side - np.array(self.window))
            regions[:, number] *= np.outer(*map(self._within, corners[number], self.window))
        for name in ("is_drawn", "is_retouched", "moulds", "follows"):
            getattr(self, name).assign(getattr(found, name))
        self.regions.assign(regions)
        self.corners.assign(corners)

    def reach(self) -> np.ndarray:
        """[C,S,S]: 0 where an attribute changes no pixel, and 1 where it may replace them."""
        return np.maximum(self.regions.numpy().max(0), 0.5 * self.moulds.numpy().any(3))

    def is_moulded(self) -> tf.Tensor:
        """[C] of 0 and 1."""
        return tf.sign(tf.reduce_max(tf.abs(self.moulds), [1, 2, 3]))

    def moulded(self, images: tf.Tensor, amounts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The change to `images` by `amounts` [B,C] of the moulds, and the flow [B,S,S,2]."""
        flow, shading = tf.split(tf.tensordot(amounts, self.moulds, 1), [2, 3], 3)
        moved = displace(images, flow)
        return moved - images + (moved + 1 + 2 * VEIL) * (tf.exp(shading) - 1), flow

    def region(self, own: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
        """[B,S,S,1], in which a face is brought to its `levels` [B,C]."""
        state = tf.stack([own * (1 - levels), own * levels], 1)
        return tf.tensordot(state, self.regions, 2)[..., None]

    def windows(self, maps: tf.Tensor, own: tf.Tensor, shifts: Any = 0) -> tf.Tensor:
        """[B,h,w,c] of `maps` [B,S,S,c], moved by `shifts` [B,2]."""
        corners = tf.cast(tf.round(own @ self.corners + shifts), tf.int32)
        for axis, length in enumerate(self.window):
            places = tf.clip_by_value(corners[:, axis, None] + tf.range(length), 0, self.side - 1)
            maps = tf.gather(maps, places, axis=axis + 1, batch_dims=1)
        return maps

    def holes(self, own: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
        return self.windows(self.region(own, levels), own)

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
