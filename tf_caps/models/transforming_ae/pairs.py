"""Inputs, transformations and targets, made from plain images."""

from collections.abc import Iterator

import tensorflow as tf

from tf_caps.data import Split, index_batches
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.transforming_ae import geometry
from tf_caps.models.transforming_ae.variants import Variant, turns, whole_shifts

HELD_OUT_BATCH = 1000
# No config has a negative seed, so held-out transformations are never those of a training.
HELD_OUT_SEED = -1


def make_pairs(variant: Variant, images: tf.Tensor, seed: tf.Tensor) -> Tensors:
    """The "images", "transforms" and "targets" for images [B,H,W,C], fixed by `seed` [2]."""
    config, count, seeds = variant.config, tf.shape(images)[0], tf.random.split(seed, 3)
    if config.input_angle:
        angles = config.input_angle * tf.random.stateless_uniform([count], seeds[0], -1, 1)
        images = geometry.warp(images, turns(angles))
    if config.input_shift:
        images = geometry.roll(images, whole_shifts(count, config.input_shift, seeds[1]))
    transforms = variant.draw(count, seeds[2])
    targets = variant.apply(images, transforms)
    return {"images": images, "transforms": transforms, "targets": targets}


def held_out_pairs(variant: Variant, images: Split) -> Iterator[Tensors]:
    """Every image once, with transformations that are the same for every run of a variant."""
    for number, batch in enumerate(images.batches(HELD_OUT_BATCH)):
        yield make_pairs(variant, batch, tf.constant([number, HELD_OUT_SEED]))


class FreshPairs(Curriculum):
    """Every image once an epoch, each time with a new transformation."""

    def __init__(self, variant: Variant, images: Split) -> None:
        self.variant = variant
        self.images = images

    def batches(self, start: int) -> tf.data.Dataset:
        config = self.variant.config

        def pairs(step: tf.Tensor, rows: tf.Tensor) -> Tensors:
            return make_pairs(self.variant, self.images.gather(rows), tf.stack([step, config.seed]))

        rows = index_batches(len(self.images), config.batch_size, config.seed, start)
        return rows.map(pairs).prefetch(2)
