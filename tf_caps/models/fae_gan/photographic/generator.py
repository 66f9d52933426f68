"""Makes the changes that are asked for one after another, each in its own way."""

from typing import Any

import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.colour import as_coloured
from tf_caps.models.fae_gan.game import Decoded
from tf_caps.models.fae_gan.photographic.atlas import Atlas
from tf_caps.models.fae_gan.photographic.blocks import own_map
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.finder import Finder
from tf_caps.models.fae_gan.photographic.gauge import Gauge
from tf_caps.models.fae_gan.photographic.inpainter import Inpainter
from tf_caps.models.fae_gan.photographic.masks import mask_of, surroundings
from tf_caps.models.fae_gan.photographic.palette import Palette
from tf_caps.models.fae_gan.photographic.retoucher import Retoucher
from tf_caps.models.fae_gan.photographic.tones import evened, tone_under

# Where a mould has made the face agree already, the degree stops this far short of a clear case.
# Otherwise a smile would be a grin, and a closed mouth pursed.
_SHORT = 0.2
# The most by which a result follows what the face has: stubble makes a fuller moustache.
_OWN = 0.25


class PhotographicGenerator(Composite):
    """Nothing in it is trained: its networks are a running mean of those that are."""

    def __init__(self, config: PhotographicConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rivals = rivals(config.label_names)
        self.atlas = Atlas(config, name="atlas")
        self.finder = Finder(config, name="finder")
        self.palette = Palette(len(self.rivals), name="palette")
        self.inpainter = Inpainter(config, self.atlas.window, name="inpainter")
        self.gauge = Gauge(len(self.rivals), self.atlas.window, name="gauge")
        self.retoucher = Retoucher(config.image_size, name="retoucher")
        blank, own = tf.zeros((1, *config.shape)), tf.one_hot([0], len(self.rivals))
        self._drawn(blank, own, own, own, self._excess(blank, own, own))
        self._retouched(blank, self.finder(blank), own, own[:, :1])
        self.trainable = False

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return [images, self.finder(images)]

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        """`code` [B,2,C] holds the levels before and after."""
        (images, scores), (source, target) = features, tf.unstack(code, axis=1)
        # A rival goes by itself, when the attribute that drives it out is made the same way.
        ways = self.atlas.is_drawn.value
        ousts = self.rivals * tf.cast(ways[:, None] == ways, "float32")
        is_ousted = (tf.nn.relu(target - source) @ ousts > 0) & (target < source)
        # A follower that moves in step is drawn with its leader.
        led = (target - source) @ self.atlas.follows
        is_led = (led != 0) & (tf.abs(source + led - target) < 1e-4)
        amounts = tf.where(is_ousted | is_led, 0.0, target - source)
        amounts *= self.atlas.is_drawn + self.atlas.is_retouched
        # Colours come first: the finder has not seen new bangs, and those match the hair around.
        is_asked = tf.reduce_any(amounts != 0, 0)
        turns = tf.concat([is_asked & (ways == 0), is_asked & (ways > 0)], 0)
        asked = tf.cast(tf.where(turns)[:, 0], tf.int32) % len(self.rivals)

        def change(turn: tf.Tensor, faces: tf.Tensor, levels: tf.Tensor) -> tuple[tf.Tensor, ...]:
            own = tf.one_hot(tf.fill(tf.shape(faces)[:1], asked[turn]), len(self.rivals))
            amount = tf.reduce_sum(own * amounts, 1, keepdims=True)
            moves = own + tf.cast(is_ousted & (amount > 0), "float32") * (own @ ousts)
            moves += tf.cast(is_led & (amount != 0), "float32") * tf.abs(own @ self.atlas.follows)
            after = levels + moves * (target - levels)
            added = tf.cond(
                tf.gather(self.atlas.is_drawn, asked[turn]) > 0,
                lambda: self._drawn(faces, own, levels, after, self._excess(images, own, source)),
                lambda: self._retouched(faces, scores, own, amount),
            )
            added = tf.ensure_shape(as_coloured(added, images), images.shape)
            after = tf.ensure_shape(after, source.shape)
            return turn + 1, tf.clip_by_value(faces + added, -1, 1), after

        added, flow = self.atlas.moulded(images, target - source)
        start = tf.constant(0), tf.clip_by_value(images + as_coloured(added, images), -1, 1), source
        edited = tf.while_loop(lambda turn, *_: turn < tf.size(asked), change, start)[1]
        return Decoded(edited, flow=flow)

    def _retouched(
        self, images: tf.Tensor, scores: tf.Tensor, own: tf.Tensor, amount: tf.Tensor
    ) -> tf.Tensor:
        """The change to `images` as each one's `own` attribute moves by `amount` [B,1]."""
        scores = own_map(scores, own)
        mask = mask_of(images, scores)
        aim = self.palette.aim(images, mask, own, amount > 0)
        change = self.retoucher(images, scores, mask, aim)
        # The critic rewards varied hues, even as blotches, so they are evened out of its sight.
        change += surroundings(mask) * evened(images + change, mask, tone_under(images, mask), aim)
        return tf.abs(amount)[:, None, None] * self.atlas.region(own, own) * change

    def _excess(self, images: tf.Tensor, own: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
        """[B,1]: by how much each face shows its `own` attribute more than its `levels` promise."""
        degree = self.gauge(self.atlas.windows(images, own), self.atlas.holes(own, own), own)
        return tf.clip_by_value(degree - self.gauge.usual(own, levels), -_OWN, _OWN)

    def _drawn(
        self,
        images: tf.Tensor,
        own: tf.Tensor,
        source: tf.Tensor,
        target: tf.Tensor,
        excess: tf.Tensor,
    ) -> tf.Tensor:
        """The change to `images`, all of which mark the same attribute as their `own`."""
        # A part of an edit is that part of the whole edit's change.
        amount = tf.reduce_sum(own * tf.abs(target - source), 1)[:, None, None, None]
        target = tf.where(target == source, target, tf.cast(target > source, "float32"))
        windows, holes = self.atlas.windows(images, own), self.atlas.holes(own, target)
        short = _SHORT * self.atlas.is_moulded() * (2 * target - 1)
        degree = tf.reduce_sum(own * (target - short), 1, keepdims=True) + excess
        drawing = self.inpainter(windows, holes, target, own, degree)
        change = self.atlas.in_place(amount * holes * (drawing - windows), own[0])
        return tf.reshape(change, tf.shape(images))
