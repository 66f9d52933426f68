"""The rows of each table of docs/scae-results.md."""

from collections.abc import Mapping
from typing import Any

from tables.measure import Row, Table

_COST = ("steps", "cpu_seconds")
_SCORES = (*_COST, "lin_match", "lin_pred", "error_ratio")

_NO_CAPSULES = {"image_weight": 0.0, "parts_weight": 0.0, "deformation_weight": 0.0}
_WIDE = {"ground": "scene", "canvas_margin": 12, "steps": 850}
# What the ablations start from: nearer to the paper than `paper-objective` is, and quicker.
_BARE = {
    **{"ground": "scene", "deslant": False, "encoder": "small", "part_noise": 2.0, "steps": 1500},
    **dict.fromkeys(("rotation", "zoom", "shear", "shift"), 0.0),
    "posterior_within_weight": 30.0,
}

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


def _seeds(preset: str, data: str, count: int) -> list[Row]:
    return [Row(f"seed {seed}", preset, data, {"seed": seed}) for seed in range(count)]


def _compared(variants: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = [
        Row(f"{name}, seed {seed}", "quick", "mnist-5k", {**settings, "seed": seed})
        for name, settings in variants.items()
        for seed in range(3)
    ]
    return Table((*_COST, "lin_match", "lin_match_unseen_views"), rows)


def _variants(variants: Mapping[str, Mapping[str, Any]]) -> list[Row]:
    return [
        Row(name, "paper-objective", "mnist", {**_BARE, **settings})
        for name, settings in variants.items()
    ]


TABLES = {
    "quick": Table(_SCORES, _seeds("quick", "mnist-5k", 5)),
    "cpu": Table(_SCORES, _seeds("cpu", "mnist", 3)),
    "paper-objective": Table(_SCORES, _seeds("paper-objective", "mnist", 3)),
    "paper": Table(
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
    "viewpoints": _compared({"capsules": _WIDE, "no capsules": _WIDE | _NO_CAPSULES}),
    "colour": Table(
        (*_SCORES, "pixel_lin_match"),
        [Row("SVHN", "svhn", "svhn"), Row("CIFAR-10", "cifar10", "cifar")],
    ),
    "imbalance": Table(
        (*_COST, "lin_match", "nmi"),
        [
            Row(
                f"{ratio}:1, balance {balance}",
                "quick",
                "mnist-5k",
                {"steps": 500, "balance": balance},
                imbalance=ratio,
            )
            for ratio, balance in ((1, 1.3), (10, 1.3), (10, 1.0))
        ],
    ),
    "cluster-count": Table(
        (*_COST, "silhouette", "nmi"),
        [
            Row(f"{count} clusters", "quick", "mnist-5k", {"steps": 500, "num_clusters": count})
            for count in (5, 8, 10, 12, 15)
        ],
    ),
    "ablations": Table(_SCORES, _variants(_ABLATIONS)),
    "pooling": Table(_SCORES, _variants(_POOLINGS)),
    "proposals": Table(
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
