"""Makes the changes that are asked for one after another, each in its own way."""

from typing import Any

import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.colour import as_coloured
from tf_caps.models.fae_gan.game import Decoded
from tf_caps.models.fae_gan.photographic.atlas import Atlas
from tf_caps.models.fae_gan.photographic.blocks import Features, blurred, halved
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.inpainter import Inpainter
from tf_caps.models.fae_gan.photographic.retoucher import Retoucher

# The photo is kept where two drawings differ by less than the first, and replaced from the second.
_SAME, _CHANGED = 0.05, 0.12
# The face around a hole still tells of the old state, so the labels go a little past the new one.
_OVERSHOOT = 0.25


class PhotographicGenerator(Composite):
    """Nothing in it is trained: its networks are a running mean of those that are."""

    def __init__(self, config: PhotographicConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rivals = rivals(config.label_names)
        self.atlas = Atlas(config, name="atlas")
        self.features = Features()
        self.inpainter = Inpainter(config, self.atlas.window, name="inpainter")
        self.retoucher = Retoucher(config, name="retoucher")
        blank, own = tf.zeros((1, *config.shape)), tf.one_hot([0], len(self.rivals))
        self._drawn(blank, own, own, own), self._retouched(blank, own, own[:, :1])
        self.trainable = False

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return [images]

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        """`code` [B,2,C] holds the levels before and after."""
        (images,), (source, target) = features, tf.unstack(code, axis=1)
        # A rival goes by itself, when the attribute that drives it out is made the same way.
        ways = self.atlas.is_drawn.value
        ousts = self.rivals * tf.cast(ways[:, None] == ways, "float32")
        is_ousted = (tf.nn.relu(target - source) @ ousts > 0) & (target < source)
        # A follower that moves in step is drawn with its leader.
        led = (target - source) @ self.atlas.follows
        is_led = (led != 0) & (tf.abs(source + led - target) < 1e-4)
        amounts = tf.where(is_ousted | is_led, 0.0, target - source)
        asked = tf.cast(tf.where(tf.reduce_any(amounts != 0, 0))[:, 0], tf.int32)

        def change(turn: tf.Tensor, faces: tf.Tensor, levels: tf.Tensor) -> tuple[tf.Tensor, ...]:
            own = tf.one_hot(tf.fill(tf.shape(faces)[:1], asked[turn]), len(self.rivals))
            amount = tf.reduce_sum(own * amounts, 1, keepdims=True)
            moves = own + tf.cast(is_ousted & (amount > 0), "float32") * (own @ ousts)
            moves += tf.cast(is_led & (amount != 0), "float32") * tf.abs(own @ self.atlas.follows)
            after = levels + moves * (target - levels)
            added = tf.cond(
                tf.gather(self.atlas.is_drawn, asked[turn]) > 0,
                lambda: self._drawn(faces, own, levels, after),
                lambda: self._retouched(faces, own, amount),
            )
            added = tf.ensure_shape(as_coloured(added, images), images.shape)
            after = tf.ensure_shape(after, source.shape)
            return turn + 1, tf.clip_by_value(faces + added, -1, 1), after

        start = tf.constant(0), images, source
        return Decoded(tf.while_loop(lambda turn, *_: turn < tf.size(asked), change, start)[1])

    def _retouched(self, images: tf.Tensor, own: tf.Tensor, amount: tf.Tensor) -> tf.Tensor:
        features = self.features(halved(images))
        return self.retoucher.change(images, features, own, amount, *self.atlas.maps(own))[0]

    def _drawn(
        self, images: tf.Tensor, own: tf.Tensor, source: tf.Tensor, target: tf.Tensor
    ) -> tf.Tensor:
        """The change to `images`, all of which mark the same attribute as their `own`."""
        inpainter, atlas = self.inpainter, self.atlas
        windows, holes = atlas.windows(images, own), atlas.holes(own)
        context = inpainter.context(windows, holes)
        # A part of an edit is that part of the whole edit's change.
        amount = tf.reduce_sum(own * (target - source), 1, keepdims=True)
        target = tf.where(target == source, target, tf.cast(target > source, "float32"))
        target += _OVERSHOOT * (target - source)
        old, new = (inpainter.sketch(context, levels, own) for levels in (source, target))
        peculiar = inpainter.peculiar(context, old, new)
        before, after = (inpainter.draw(context, each, peculiar) for each in (old, new))
        change = holes * tf.abs(amount)[:, None, None] * _blended(windows, holes, before, after)
        return tf.reshape(atlas.in_place(change, own[0]), tf.shape(images))


def _blended(
    windows: tf.Tensor, holes: tf.Tensor, before: tf.Tensor, after: tf.Tensor
) -> tf.Tensor:
    """The change to `windows`, from their drawings `before` and `after` an edit.

    Where those hardly differ, as on the teeth under a new moustache, the photo is only shaded.
    """
    differs = blurred(holes * tf.reduce_mean(tf.abs(after - before), 3, keepdims=True), 5)
    replaced = tf.clip_by_value((differs - _SAME) / (_CHANGED - _SAME), 0, 1)
    replaced = blurred(tf.nn.max_pool2d(replaced, 3, 1, "SAME"), 3)
    return after - before + replaced * (before - windows)
