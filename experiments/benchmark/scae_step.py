"""The sections that time a whole training step."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import tensorflow as tf

from experiments.benchmark.comparison import BACKENDS, Version, compare, require_agreement
from experiments.benchmark.table import Table
from tf_caps.data import load_images
from tf_caps.layers.policy import layers_of
from tf_caps.models import get_family
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.seeding import seeded
from tf_caps.ops.backend import reference_only

_HALVED = "fused, mixed_bfloat16"


def measure(small: bool) -> Table:
    # XLA draws other random numbers, so with noise the versions could not be seen to agree.
    config = replace(get_family("scae").presets["paper"], part_noise=0.0, object_noise=0.0)
    if small:
        config = replace(config, batch_size=2, num_parts=2, num_objects=2, num_blocks=0)
    digits = load_images("mnist-5k").train
    config = replace(config, image_shape=digits.image_shape)
    images = digits.gather(tf.range(config.batch_size, dtype=tf.int64))
    steps = {
        name: _step(replace(config, backend=backend), images, xla)
        for name, (backend, xla) in BACKENDS.items()
        if not (small and xla)  # compiling takes half a minute at any size
    }
    # The second loss is that of weights which the first step's gradients have moved.
    losses = {name: [step(), step()] for name, step in steps.items()}
    require_agreement(losses, 1e-3)
    with layers_of("mixed_bfloat16"):
        steps[_HALVED] = step = _step(replace(config, backend="fused"), images, xla=False)
    require_agreement({"fused": losses["fused"], _HALVED: [step(), step()]}, 3e-2)
    note = (
        f"The `paper` preset without presence noise, on {config.batch_size} MNIST digits: the "
        "loss, its gradients and the optimiser's update."
    )
    return Table("One SCAE training step", note, compare(steps, small))


def generative(small: bool) -> Table:
    family, digits = get_family("gcae"), load_images("mnist-5k").train
    config = replace(family.presets["quick"], image_shape=digits.image_shape)
    if small:
        config = replace(config, batch_size=2, num_parts=2)
    rows = tf.range(config.batch_size, dtype=tf.int64)
    batch = {"view": digits.gather(rows), "kind": tf.cast(rows % config.num_clusters, tf.int32)}
    steps, losses = {}, {}
    for name, (backend, xla) in BACKENDS.items():
        if not (small and xla):
            with seeded(0), reference_only() if backend == "reference" else nullcontext():
                model = family.build_model(config)
                model.compile()
                losses[name] = model.loss_terms(batch, training=False)  # a step draws noise
                update = tf.function(model.update, jit_compile=xla, autograph=False)
                steps[name] = partial(update.get_concrete_function(batch), batch)
    require_agreement(losses, 1e-3)
    note = f"The `quick` preset on {config.batch_size} MNIST digits, with the optimiser's update."
    return Table("One gcae training step", note, compare(steps, small))


def _step(config: ScaeConfig, images: tf.Tensor, xla: bool) -> Version:
    with seeded(0):
        model = get_family("scae").build_model(config)
    model.compile()
    update = tf.function(model.update, jit_compile=xla, autograph=False)
    return partial(update.get_concrete_function(images), images)
