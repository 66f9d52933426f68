"""The recipes that `--preset` names. Each labeller takes the keys that it has."""

from collections.abc import Mapping
from typing import Any

from tf_caps.backbones.frozen import SOURCES
from tf_caps.models.mlcr.config import LabellerConfig, MixedViews, config_type
from tf_caps.models.variants import from_recipe

_QUICK: dict[str, Any] = {
    "steps": 2000,
    "batch_size": 32,
    "learning_rate": 5e-3,
    "schedule": "cosine",
    "depth": 10,
    "width": 16,
    "image_size": 52,
    "crop_margin": 4,
    # At 400, its gradient drowns that of the labels in Adam, and a short run barely moves them.
    "multi_view_weight": 10.0,
    "keep_shares": True,
    "coregularization_weight": 5.0,
    "ramp_share": 0.5,
    "gcn_residual": True,
    "teacher_decay": 0.99,
    "threshold": None,
}

_PRETRAINED = _QUICK | {
    "backbone": "dinov2-small",
    "image_size": 126,
    "pretrained": SOURCES["resnet18"],
    "depth": 18,
    "width": 64,
    "frozen_stages": 1,
    "crop_margin": 6,
    "distortion": 1.0,
    "steps": 1500,
    "batch_size": 4,
    "unlabelled_ratio": 7,
    "learning_rate": 1e-3,
    "balance": (0.0,),
    "label_reduction": "mean",
    "multi_view_weight": 0.25,
    "coregularization_weight": 4.0,
    "ramp_share": 0.05,
}


def presets_for(settings: Mapping[str, Any]) -> dict[str, LabellerConfig]:
    """Those of the `method` and the kind of views that `settings` name."""
    kind, method = config_type(settings), {"method": settings.get("method", "mlcr")}
    recipes = {"quick": _QUICK, "paper": {}}
    if issubclass(kind, MixedViews):
        recipes = dict.fromkeys(["quick", "cpu", "pretrained"], _PRETRAINED)
    return {name: from_recipe(kind, recipe | method) for name, recipe in recipes.items()}


PRESETS = presets_for({"backbone": "dinov2-small"}) | presets_for({})
