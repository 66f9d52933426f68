"""Starts a model from the weights of a finished run, as far as they fit."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import keras

from tf_caps.errors import UsageError
from tf_caps.training.run import CONFIG, Run

logger = logging.getLogger(__name__)

#: The attribute names and list positions that lead from a model to one of its layers.
Place = tuple[str, ...]


def take_fitting_weights(model: keras.Model, run: str) -> None:
    """Copies each layer that has the same place and shapes in `run`, and logs the others."""
    source = Run.open(run)
    theirs = dict(_own_weights(source.load_model(), (), set()))
    ours = dict(_own_weights(model, (), set()))
    fitting = [place for place in ours if _shapes(ours[place]) == _shapes(theirs.get(place, []))]
    same_sizes = f"--model={source.record.model} --config={source.path / CONFIG}"
    if not fitting:
        raise UsageError(
            f"No weight of {run} fits this model. Drop --init, or take its sizes with {same_sizes}."
        )
    for place in fitting:
        for target, value in zip(ours[place], theirs[place], strict=True):
            target.assign(value)

    left_out = [place for place in ours | theirs if place not in fitting]
    if not left_out:
        logger.info("Starting from the weights of %s.", run)
        return
    names = dict.fromkeys(_widest_name(place, fitting) for place in left_out)
    logger.warning(
        "Starting %d of %d layers from %s. Left out, for other shapes or no counterpart: %s.",
        *(len(fitting), len(ours), run, ", ".join(names)),
    )


def _own_weights(
    value: Any, place: Place, seen: set[int]
) -> Iterator[tuple[Place, list[keras.Variable]]]:
    """The weights under `value`, by the layer that made them.

    Keras numbers layers by what the process built before, so their names cannot be matched.
    """
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _own_weights(item, (*place, str(key).lstrip("_")), seen)
    elif isinstance(value, keras.Layer) and id(value) not in seen:
        seen.add(id(value))
        # Keras lists every sublayer again in private attributes, which therefore go last.
        attributes = sorted(vars(value).items(), key=lambda item: item[0].startswith("_"))
        yield from _own_weights(dict(attributes), place, seen)
        if own := [weight for weight in value.weights if id(weight) not in seen]:
            seen.update(map(id, own))
            # A layer's own weights get a place beside its sublayers, not above them.
            yield (*place, "+".join(weight.name for weight in own)), own


def _shapes(weights: Sequence[keras.Variable]) -> list[tuple[int, ...]]:
    return [tuple(weight.shape) for weight in weights]


def _widest_name(place: Place, fitting: Sequence[Place]) -> str:
    """Names the largest part of the model around `place` in which nothing fits."""
    parts = (place[:depth] for depth in range(1, len(place) + 1))
    return ".".join(next(p for p in parts if all(other[: len(p)] != p for other in fitting)))
