"""Starts a model from the weights of a finished run, as far as they fit."""

import logging
from collections.abc import Sequence
from typing import Any

import keras

from tf_caps.errors import UsageError
from tf_caps.layers.names import Named, named_weights
from tf_caps.models.base import ConfiguredModel
from tf_caps.runs.run import CONFIG, Run

logger = logging.getLogger(__name__)


def take_fitting_weights(model: ConfiguredModel[Any], run: str) -> None:
    """Copies each layer whose weights have the same names and shapes in `run`. Logs the others."""
    source = Run.open(run)
    ours, theirs = _by_layer(model), _by_layer(source.load_model())
    fitting = [layer for layer in ours if _shapes(ours[layer]) == _shapes(theirs.get(layer, {}))]
    same_sizes = f"--model={source.record.model} --config={source.path / CONFIG}"
    if not fitting:
        raise UsageError(
            f"No weight of {run} fits this model. Drop --init, or take its sizes with {same_sizes}."
        )
    copied = {name: weight for layer in fitting for name, weight in theirs[layer].items()}
    for name, weight in named_weights(model).items():
        if name in copied:
            weight.assign(copied[name])

    before = vars(source.record.config)
    keys = [key for key in model.config.reinterpreting if key in before]
    if changed := [f"{k}={before[k]}" for k in keys if before[k] != getattr(model.config, k)]:
        logger.warning(
            "The weights of %s were trained with other settings, so they start worse than they "
            "could. To match them, add --set %s.",
            *(run, " ".join(changed)),
        )

    every = (name for layers in (ours, theirs) for own in layers.values() for name in own)
    left_out = dict.fromkeys(_widest(name, list(copied)) for name in every if name not in copied)
    if not left_out:
        logger.info("Starting from the weights of %s.", run)
        return
    logger.warning(
        "Starting %d of %d layers from %s. Left out, for other shapes or no counterpart: %s.",
        *(len(fitting), len(ours), run, ", ".join(left_out)),
    )


def _by_layer(model: keras.Model) -> dict[str, Named]:
    layers: dict[str, Named] = {}
    for name, weight in named_weights(model).items():
        layers.setdefault(name.rpartition(".")[0], {})[name] = weight
    return layers


def _shapes(weights: Named) -> dict[str, tuple[int, ...]]:
    return {name: tuple(weight.shape) for name, weight in weights.items()}


def _widest(name: str, copied: Sequence[str]) -> str:
    """Names the largest part of the model around the weight `name` in which nothing was copied."""
    steps = name.split(".")
    parts = (".".join(steps[:depth]) for depth in range(1, len(steps) + 1))
    return next(part for part in parts if not any(c.startswith(f"{part}.") for c in copied))
