"""The rows of each table of docs/scae-results.md."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from experiments.conditions import Imbalance, OnCanvas, unseen_view_score
from experiments.table import Row, Scores, Table

_COST = ("steps", "cpu_seconds")
_SCORES = (*_COST, "lin_match", "lin_pred", "error_ratio")

_NO_CAPSULES = {"image_weight": 0.0, "parts_weight": 0.0, "deformation_weight": 0.0}
_SHORT: dict[str, Any] = {"steps": 500}
_AS_IT_IS = {"even_out": False}
_UNFRAMED = {"ground": "scene", "deslant": False}
_UNDISTORTED = dict.fromkeys(("rotation", "zoom", "shear", "shift"), 0.0)
_MOVING = {"canvas_margin": 12, "shift": 0.0}
_OWED: dict[str, Mapping[str, Any]] = {
    "four times the steps": {"steps": 40_000},
    "no deal": {"deal_between": ()},
    "no frame": _UNFRAMED,
    "no distortions": _UNDISTORTED,
    "framed, then moving": _MOVING | {"steps": 24_000},
    "no frame, moving": _MOVING | _UNFRAMED,
}
# What the ablations start from: nearer to the paper than `paper-objective` is, and quicker.
_BARE: dict[str, Any] = {"encoder": "small", "steps": 1500, "num_objects": 20, "deal_between": ()}
_BARE |= _UNFRAMED | _UNDISTORTED

_NO_POSTERIOR = {"posterior_within_weight": 0.0, "posterior_between_weight": 0.0}
_NO_PRIOR = {"prior_within_weight": 0.0, "prior_between_weight": 0.0}
_ABLATIONS: dict[str, Mapping[str, Any]] = {
    "full": {},
    "full, seed 1": {"seed": 1},
    "no posterior sparsity": _NO_POSTERIOR,
    "no prior sparsity": _NO_PRIOR,
    "neither sparsity": _NO_POSTERIOR | _NO_PRIOR,
    "no object noise": {"object_noise": 0.0},
    "no part noise": {"part_noise": 0.0},
    "no noise": {"object_noise": 0.0, "part_noise": 0.0},
    "similarity transforms": {"similarity": True},
    "no deformations": {"deformations": False},
    "MLP object encoder": {"object_encoder": "mlp"},
    "no special features": {"special_features": 0},
    "text: opacity": {"mixing": "opacity"},
    "text: normalised votes, no dummy": {"normalize_votes": True, "dummy_vote": False},
    "text: unnormalised posterior": {"posterior_mass": "unnormalized"},
}
# Pooling needs an encoder that keeps positions, and the paper's is slow.
_POOLINGS = {
    name: {"encoder": "paper", "pooling": pooling, "steps": 800}
    for name, pooling in (
        ("attention, as released", "attention"),
        ("text: one map a part", "part_attention"),
        ("CONV", "mean"),
        ("LINEAR", "dense"),
    )
}
_PROPOSALS: dict[str, Mapping[str, Any]] = {
    "none": {},
    "predicted templates": {"predicted_templates": True},
    "learned background": {"learned_background": True},
    "second object layer": {"object_layers": 2},
}


def _more_scores(model: Any, data: Any, scores: Scores) -> Scores:
    more = {"error_ratio": scores["reconstruction_mse"] / scores["mean_image_mse"]}
    if model.config.information_weight and model.config.framing:
        more["lin_match_unseen_views"] = unseen_view_score(model, data)
    return more


_table = partial(Table, "scae", more_scores=_more_scores)


def _seeds(preset: str, data: str, count: int) -> Table:
    return _table(_SCORES, Row(preset, preset, data).with_seeds(count))


def _compared(variants: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = (Row(name, "quick", "mnist-5k", settings) for name, settings in variants.items())
    columns = (*_COST, "lin_match", "lin_match_unseen_views")
    return _table(columns, [each for row in rows for each in row.with_seeds(3)])


def _variants(variants: Mapping[str, Mapping[str, Any]]) -> list[Row]:
    return [
        Row(name, "paper-objective", "mnist", {**_BARE, **settings})
        for name, settings in variants.items()
    ]


TABLES = {
    "quick": _seeds("quick", "mnist-5k", 5),
    "cpu": _seeds("cpu", "mnist", 3),
    "paper-objective": _seeds("paper-objective", "mnist", 5),
    "canvas": _table(
        _SCORES, Row("40x40", "paper-objective", "mnist", {}, OnCanvas(12)).with_seeds(5)
    ),
    "extensions": _table(
        _SCORES, [Row(name, "paper-objective", "mnist", own) for name, own in _OWED.items()]
    ),
    "paper": _table(
        (
            *_COST,
            "log_likelihood",
            "error_ratio",
            "lin_match_prior",
            "lin_match_posterior",
            "lin_pred_posterior",
        ),
        [Row("paper", "paper", "mnist", {"steps": steps}) for steps in (1, 2000, 10_000)],
    ),
    "capsules": _compared(
        {
            "presences from the capsules": {"presence_source": "capsules"},
            "presences from the encoder": {},
            "no capsules": _NO_CAPSULES,
        }
    ),
    "colour": _table(
        (*_SCORES, "pixel_lin_match"),
        [Row("SVHN", "svhn", "svhn"), Row("CIFAR-10", "cifar10", "cifar")],
    ),
    "imbalance": _table(
        (*_COST, "lin_match", "nmi"),
        [
            Row("falling", "quick", "mnist-5k", {}, Imbalance(10)),
            Row("odd digits rare", "quick", "mnist-5k", _SHORT, Imbalance(10, abrupt=True)),
            Row("falling, as it is", "quick", "mnist-5k", _SHORT | _AS_IT_IS, Imbalance(10)),
        ],
    ),
    "ablations": _table(_SCORES, _variants(_ABLATIONS)),
    "pooling": _table(_SCORES, _variants(_POOLINGS)),
    "proposals": _table(
        _SCORES,
        [
            *_variants(_PROPOSALS),
            *(
                Row(
                    f"SVHN, {name}",
                    "paper-objective",
                    "svhn",
                    {**_BARE, "steps": 800, **_PROPOSALS[name]},
                )
                for name in ("none", "learned background")
            ),
        ],
    ),
}
