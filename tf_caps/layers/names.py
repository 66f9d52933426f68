"""The one name of each variable, which checkpoints, `.keras` files and `--init` all use.

It is the `name` of each layer that holds the variable, and then its own, such as
`part_encoder.head.kernel`. Attributes, classes and the order of creation play no part in it.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

import keras

Named = dict[str, keras.Variable]

#: Joins the kind of an optimiser's slot to the name of its weight: `momentum@head.kernel`.
SLOT = "@"


def named_variables(model: keras.Layer) -> Named:
    """The weights and the random state of `model`."""
    return dict(_walk(model, set()))


def named_weights(model: keras.Layer) -> Named:
    weights = set(map(id, model.weights))
    return {name: each for name, each in named_variables(model).items() if id(each) in weights}


def named_optimizers(model: keras.Layer, optimizers: Sequence[keras.Optimizer]) -> Named:
    """The state of the optimisers of `model`, under `optimizer0.`, `optimizer1.`, ..."""
    weight_names = {id(weight): name for name, weight in named_weights(model).items()}
    named = {}
    for number, optimizer in enumerate(optimizers):
        slots, namer = _slot_names(optimizer, weight_names), _Namer()
        for variable in optimizer.variables:
            named[f"optimizer{number}.{slots.get(id(variable)) or namer(variable.name)}"] = variable
    return named


def split_number(name: str) -> tuple[str, int]:
    """The stem and number of `stage_2`. A name without a number has 0."""
    match = re.fullmatch(r"(.+)_(\d+)", name)
    return (match[1], int(match[2])) if match else (name, 0)


def numbered(stem: str, number: int) -> str:
    return f"{stem}_{number}" if number else stem


class _Namer:
    """Numbers siblings that share a name: `stage`, `stage_1`, ...

    A number that a name brings is dropped, since Keras counts over all that a process has built.
    """

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def __call__(self, name: str) -> str:
        stem, _ = split_number(re.sub(rf"[.{SLOT}]", "_", name))
        self._counts[stem] += 1
        return numbered(stem, self._counts[stem] - 1)


def sublayers(layer: keras.Layer, recursive: bool = False) -> list[keras.Layer]:
    # Keras has no public list of the layers in a layer.
    return layer._flatten_layers(include_self=False, recursive=recursive)


def _walk(layer: keras.Layer, seen: set[int]) -> Iterator[tuple[str, keras.Variable]]:
    children, namer = sublayers(layer), _Namer()
    below = {id(variable) for child in children for variable in child.variables}
    for variable in layer.variables:
        if id(variable) not in below and id(variable) not in seen:
            seen.add(id(variable))
            yield namer(variable.name), variable
    for child in children:
        prefix = namer(child.name)
        yield from ((f"{prefix}.{name}", variable) for name, variable in _walk(child, seen))


def _slot_names(optimizer: keras.Optimizer, weight_names: dict[int, str]) -> dict[int, str]:
    """Keras links a slot to its weight only by calling it PATH_KIND, and paths can repeat."""
    weights = optimizer._trainable_variables if optimizer.built else []
    paths = [weight.path.replace("/", "_") + "_" for weight in weights]
    slots: dict[str, deque[keras.Variable]] = defaultdict(deque)
    for variable in optimizer.variables:
        slots[variable.name].append(variable)
    endings = [name.removeprefix(paths[0]) for name in slots] if paths else []
    kinds = [kind for kind in endings if all(path + kind in slots for path in paths)]
    return {
        id(slots[path + kind].popleft()): f"{kind}{SLOT}{weight_names[id(weight)]}"
        for kind in kinds
        for path, weight in zip(paths, weights, strict=True)
    }
