"""The recipes that `--preset` names. Each labeller takes the keys that it has."""

from collections.abc import Mapping
from typing import Any

from tf_caps.models.mlcr.config import FrozenViews, LabellerConfig, config_type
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
    "ramp_share": 0.5,
    "gcn_residual": True,
    "teacher_decay": 0.99,
    "threshold": None,
}

_FEW_LABELS = _QUICK | {
    "steps": 1500,
    "distortion": 1.0,
    "erase": 0.3,
    "separate_augmentation": True,
    "positive_cap": 8.0,
}

_CPU = _QUICK | {
    "steps": 1500,
    "learning_rate": 2e-3,
    "depth": 18,
    "width": 64,
    "pretrained": "timm/resnet18.a1_in1k",
    "frozen_stages": 1,
    "image_size": 100,
}

_FROZEN = _QUICK | {
    "backbone": "dinov2-small",
    "image_size": 126,
    "steps": 400,
    "batch_size": 128,
    "learning_rate": 3e-3,
    "balance": (0.0,),
    "classifier_decay": 20.0,
    "multi_view_weight": 0.0,
    "coregularization_weight": 0.0,
    "class_aware": True,
}


def presets_for(settings: Mapping[str, Any]) -> dict[str, LabellerConfig]:
    """Those of the `method` and the kind of views that `settings` name."""
    kind, method = config_type(settings), {"method": settings.get("method", "mlcr")}
    recipes = {"quick": _QUICK, "few_labels": _FEW_LABELS, "cpu": _CPU, "paper": {}}
    if issubclass(kind, FrozenViews):
        recipes = {"quick": _FROZEN, "pretrained": _FROZEN}
    return {name: from_recipe(kind, recipe | method) for name, recipe in recipes.items()}


PRESETS = presets_for({}) | {"pretrained": presets_for({"backbone": "dinov2-small"})["pretrained"]}
