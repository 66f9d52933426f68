"""The one training loop."""

import logging
import math
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tf_caps.data.batching import untuned
from tf_caps.errors import TrainingError
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.family import Curriculum
from tf_caps.training import memory
from tf_caps.training.devices import Devices, describe_hardware
from tf_caps.training.interrupts import Interrupted, StopRequest

logger = logging.getLogger(__name__)


def take_steps(
    model: ConfiguredModel[Any],
    curriculum: Curriculum,
    devices: Devices,
    start: int,
    stop: StopRequest,
) -> Iterator[tuple[int, dict[str, float]]]:
    """Trains from `start` steps to `config.steps`, and yields each step's number and loss terms.

    A milestone acts after its step is yielded, and again if it is `start`. So a checkpoint taken
    at any yield resumes exactly.

    Raises:
        Interrupted: on every worker, after the same step, if `stop` was requested on any.
        TrainingError: if a term is not finite.
    """
    names, last = model.term_names(), model.config.steps
    milestones = set(curriculum.milestones)
    update = _distributed_update(model, devices)
    carry_on = tf.constant(0.0)
    batches = None
    for done in range(start, last):
        if done in milestones:
            batches = None  # its prefetching must not run beside the milestone
            curriculum.at_milestone(done)
        if batches is None:
            batches = iter(untuned(curriculum.batches(done)))
            # A concrete function skips the dispatch on argument types at every step.
            update_from = update.get_concrete_function(batches, carry_on)
            memory.require_room(update_from.graph)
            if done == start:
                logger.info(
                    "Running on %s%s.",
                    describe_hardware(devices.replicas),
                    _renderer(update_from.graph),
                )
        wish = tf.constant(1.0) if stop.signal_number else carry_on
        *values, stopping = update_from(batches, wish).numpy().tolist()
        terms = dict(zip(names, values, strict=True))
        _require_finite(terms, done + 1)
        yield done + 1, terms
        if stopping:
            raise Interrupted(f"Interrupted after step {done + 1}.", stop.signal_number)
    if last in milestones:
        curriculum.at_milestone(last)


def _distributed_update(model: ConfiguredModel[Any], devices: Devices) -> Any:
    """One step, giving the replicas' means of the terms and of their wish to stop, as a vector."""

    def on_replica(batch: Any, wish: tf.Tensor) -> tf.Tensor:
        terms = model.update(batch)
        return tf.stack([*(tf.cast(terms[name], tf.float32) for name in model.term_names()), wish])

    @tf.function(autograph=False)  # it would add seconds to the start of every training
    def update(batches: Iterator[Any], wish: tf.Tensor) -> tf.Tensor:
        values = devices.strategy.run(on_replica, args=(devices.split(next(batches)), wish))
        return devices.strategy.reduce("MEAN", values, axis=None)

    return update


def _renderer(step: tf.Graph) -> str:
    is_fused = any(op.type.startswith("TfCaps") for op in step.get_operations())
    return ", with the fused renderer" if is_fused else ", in stock TensorFlow ops"


def _require_finite(terms: dict[str, float], step: int) -> None:
    broken = [name for name, value in terms.items() if not math.isfinite(value)]
    if broken:
        causes = [name for name in broken if name != "loss"] or broken
        listed = ", ".join(f"{name} is {terms[name]}" for name in causes)
        raise TrainingError(f"The loss is not finite at step {step}: {listed}.")
