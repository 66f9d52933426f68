"""Where format 1 kept each variable, given its name. The tables record history: never edit them.

A checkpoint numbered the variables in the order of their creation. A `.keras` file followed
Keras's rule, which goes by attributes and classes. Layers that users wrote are found by applying
those rules to them as they are now.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import keras
import numpy as np

from tf_caps.layers.names import SLOT, Named, numbered, split_number, sublayers

Arrays = Mapping[str, np.ndarray]

# The first name of every weight that came later. Opening format 1 leaves these as they were built.
_LATER = ("familiar",)

_MODELS = {
    *("PartAutoencoder", "TransformingAutoencoder", "ConstellationAutoencoder"),
    *("FaceEditor", "FaceLabeller"),
}
# It may be a user's layer.
_EXTRACTOR = "extractor"
_SEEDS = "seed_generator_state"
# Keras and TensorFlow list every layer again in these attributes.
_BOOKKEEPING = ("_layers", "_functional", "_operations", "_self_unconditional_dependency_names")

# Siblings were created in this order. Only the order of names that can meet has a meaning.
_WEIGHTS = """
    kernel bias gamma beta moving_mean moving_variance
    centers position_bias home_poses queries part_layout
    templates background temperature alpha background_logit scale
    recognition_kernel recognition_bias head_kernel head_bias
    generation_kernel generation_bias image_kernel image_bias
    free_votes vote_logits log_scale
    dependency classifiers stored is_on first second
""".split()  # noqa: SIM905
_LAYERS = """
    random_view part_encoder part_decoder objects extractor attention feed_forward norm
    color_network offset_head backdrop_color
    encoder project decoder point_head presence fine_head upper logits code_norm logit_norm
    projection network convolve normalize embed block widen pool query key value join
    code_layer hidden_layer presence_head pose_head vote_logit_head scale_head deformation_head
    capsules rotated_cnn upright_cnn conv dense
    game judge generator critic attribute_encoder stage down residual_block up to_pixels attend
    modulation residual hidden outputs first second shortcut trunk score classify drop pyramid head
    prepare view refinement distort crop backbone graph stem basic_block convolution normalization
""".split()  # noqa: SIM905

# A layer's group in a .keras file, if that is not its name. A key may start with the layer's
# parent. {n} is the suffix of its number; {pair} and {place} are those of its half and remainder.
_GROUPS = {
    "part_encoder": "layers/part_encoder",
    "part_decoder": "layers/template_decoder",
    "objects": "layers/object_layer",
    "upper": "../object_layer_1",
    "presence": ".",
    "logits": "presence_head",
    "dense": "layers/dense{n}",
    "block": "blocks/__block{n}",
    "norm": "norms/layer_normalization{n}",
    "code_layer": "code_network/capsule_dense{n}",
    "deformation_head": "deformation_heads/capsule_dense{n}",
    "rotated_cnn": "layers/sequential",
    "upright_cnn": "layers/sequential_1",
    "conv": "layers/conv2d{n}",
    "stage": "stages/block{n}",
    "judge.stage": "stages/container{pair}/block{place}",
    "attend": "attend/attention_normalization{n}",
    "down": "down/block{n}",
    "residual_block": "residuals/container{pair}/block{place}",
    "up": "up/block{n}",
    "view": "layers/view{n}",
    "refinement": "layers/refinement",
    "basic_block": "blocks/basic_block{n}",
}


def checkpoint_values(values: Arrays, variables: Mapping[str, Any]) -> Arrays:
    """A checkpoint's `values` under today's names, if format 1 wrote them for these `variables`."""
    old = _checkpoint_names(variables)
    if values.keys() != set(old.values()):
        return values
    return {
        name: values[old[name]] if name in old else np.asarray(variable.numpy())
        for name, variable in variables.items()
    }


def keras_values(model: keras.Model, weights: Named, state: Named, store: Any) -> Arrays | None:
    """The `weights` and optimiser `state` in a `.keras` file's `store`, if format 1 wrote it."""
    if not all(map(str.isdecimal, store.keys())):
        return None
    places, root = _keras_places(model, weights, state), store._h5_entry_path
    values = {name: weight.numpy() for name, weight in weights.items() if name not in places}
    for name, (group, key) in places.items():
        if key in store.get(posixpath.join(root, group).rstrip("/")):
            values[name] = store[key]
    return values


def _checkpoint_names(names: Iterable[str]) -> dict[str, str]:
    """For each of the `names` of a checkpoint that format 1 had, what it was called there."""
    by_owner: dict[str, list[str]] = {}
    for name in names:
        owner, _, rest = name.partition(".")
        by_owner.setdefault(owner, []).append(rest)
    old: dict[str, str] = {}
    for owner, rests in by_owner.items():
        if owner == "curriculum":
            old |= {f"{owner}.{rest}": f"{owner}.{rest}" for rest in rests}
        else:
            ordered = _in_order(rests) if owner == "model" else _slots_in_order(rests)
            old |= {f"{owner}.{rest}": f"{owner}.{place}" for place, rest in enumerate(ordered)}
    return old


def _keras_places(model: keras.Model, weights: Named, state: Named) -> dict[str, tuple[str, str]]:
    """The group and key in a `.keras` file of the `weights` and optimiser `state` that it had."""
    is_ours = not _MODELS.isdisjoint(kind.__name__ for kind in type(model).__mro__)
    by_keras = dict(_keras_groups(model, "", set()))
    groups = {}
    for name in _in_order(weights) if is_ours else weights:
        group = by_keras[id(weights[name])]
        groups[name] = _group(name, group) if is_ours else group
    for owner in dict.fromkeys(name.partition(".")[0] for name in state):
        rests = [name.partition(".")[2] for name in state if name.startswith(f"{owner}.")]
        for rest in _slots_in_order(rests) if is_ours else rests:
            groups[f"{owner}.{rest}"] = by_keras[id(state[f"{owner}.{rest}"])]

    places, counts = {}, Counter[str]()
    for name, group in groups.items():
        places[name] = group, str(counts[group])
        counts[group] += 1
    return places


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted((name for name in names if not name.startswith(_LATER)), key=_rank)


def _rank(name: str) -> list[tuple[int, int, int]]:
    """A layer listed its own weights, then its seeds, then its layers."""

    def rank(kind: int, known: list[str], part: str) -> tuple[int, int, int]:
        stem, number = split_number(part)
        return (kind, known.index(stem), number) if stem in known else (kind, len(known), 0)

    *layers, own = name.split(".")
    ranks = []
    for layer in layers:
        ranks.append(rank(2, _LAYERS, layer))
        if layer == _EXTRACTOR or split_number(layer)[0] not in _LAYERS:
            return ranks
    return [*ranks, rank(own == _SEEDS, _WEIGHTS, own)]


def _slots_in_order(names: list[str]) -> list[str]:
    """The kinds of slot keep their turns, and within each kind the weights take their old order."""
    parts = [name.partition(SLOT) for name in names]
    queues = {
        kind: iter(_in_order(weight for other, _, weight in parts if other == kind))
        for kind in {kind for kind, _, weight in parts if weight}
    }
    return [kind + SLOT + next(queues[kind]) if weight else kind for kind, _, weight in parts]


def _group(name: str, by_keras: str) -> str:
    steps, parent = [], ""
    for layer in name.split(".")[:-1]:
        stem, number = split_number(layer)
        if stem == _EXTRACTOR:
            steps.append(stem + by_keras.partition(stem)[2])
            break
        if stem not in _LAYERS:
            return by_keras
        form = _GROUPS.get(f"{parent}.{stem}") or _GROUPS.get(stem, stem)
        n, pair, place = (numbered("", each) for each in (number, *divmod(number, 2)))
        steps.append(form.format(n=n, pair=pair, place=place))
        parent = stem
    return posixpath.normpath("/".join(steps)) if steps else ""


def _keras_groups(value: Any, group: str, seen: set[int]) -> Iterator[tuple[int, str]]:
    """The id of each variable under `value`, with the group that Keras's rule gives it."""
    if id(value) in seen:
        return
    members: dict[str, Any] = {}
    if isinstance(value, keras.Optimizer):
        seen.add(id(value))
        yield from ((id(variable), group) for variable in value.variables)
    elif isinstance(value, keras.Layer):
        seen.add(id(value))
        below = {id(weight) for child in sublayers(value) for weight in child.weights}
        yield from ((id(weight), group) for weight in value.weights if id(weight) not in below)
        members = {key: item for key, item in vars(value).items() if key not in _BOOKKEEPING}
        if isinstance(value, keras.Model):
            members["layers"] = value.layers
        first = "layers" if isinstance(value, keras.Sequential | keras.Function) else ""
        order = sorted(members, key=lambda key: (key != first, key.startswith("_"), key))
        members = {key: members[key] for key in order}
    elif isinstance(value, list | tuple | Mapping):
        counts = Counter[str]()
        for item in value.values() if isinstance(value, Mapping) else value:
            is_nested = isinstance(item, list | tuple | Mapping)
            kind = "container" if is_nested else _snake_case(type(item).__name__)
            members[numbered(kind, counts[kind])] = item
            counts[kind] += 1
    for key, member in members.items():
        yield from _keras_groups(member, posixpath.join(group, key), seen)


def _snake_case(name: str) -> str:
    """As Keras spells it, which makes `__block` of `_Block`."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
