"""The recipes that `--preset` names. Each method takes the keys that it has."""

from typing import Any

from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.variants import from_recipe

# The paper's networks, made small. The baselines are compared under this.
_REDRAWING: dict[str, Any] = {
    "image_size": 64,
    "mirror": True,
    "width": 16,
    "decoder_width": 16,
    "critic_width": 16,
    "max_width": 128,
    "attention_width": 16,
    # With instance norm, or with the published weight of 1, a short run's critic learns too
    # little of the attributes to teach them.
    "critic_norm": "none",
    "critic_classification_weight": 30.0,
    "classification_weight": 15.0,
    # A quarter of an hour on one core. On 10,000 faces, a longer run edits worse.
    "steps": 7343,
    "batch_size": 8,
    "learning_rate": 7e-4,
    "fine_tune_share": 0.25,
    "critic_steps": 1,
    "simultaneous": True,
    "conditioning": "difference",
    "warm_up_share": 0.05,
    "own_share": 0.3,
    "flip_share": 1.0,
    "rare_share": 0.2,
    "reconstruction_share": 0.5,
    "penalty_share": 0.25,
    "intensity": 1.5,
    "fader_weight": 3e-3,
    "judge_width": 8,
    "judge_steps": 2000,
    "judge_learning_rate": 3e-3,
}

_QUICK = _REDRAWING | {
    "image_size": 32,
    "max_width": 64,
    "steps": 3000,
    "batch_size": 16,
    "learning_rate": 1e-3,
    "own_share": 0.6,
    "reconstruction_share": 0.25,
    "judge_steps": 800,
}

# With small batches, its discriminator's batch norm leaves it drawing noise.
_ICGAN = {"batch_size": 32, "learning_rate": 4e-4}


def presets_of(kind: type[MethodConfig]) -> dict[str, MethodConfig]:
    own = _ICGAN if kind.method == "icgan" else {}
    quick, redrawing = (from_recipe(kind, recipe | own) for recipe in (_QUICK, _REDRAWING))
    paper = from_recipe(kind, {})
    return {"quick": quick, "cpu": redrawing, "redrawing": redrawing, "paper": paper}
