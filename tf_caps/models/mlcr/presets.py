"""The recipes that `--preset` names."""

from dataclasses import replace

from tf_caps.models.mlcr.config import MlcrConfig

_PAPER = MlcrConfig()

_QUICK = replace(
    _PAPER,
    steps=2000,
    batch_size=32,
    learning_rate=5e-3,
    schedule="cosine",
    depth=10,
    width=16,
    image_size=52,
    crop_margin=4,
    # At 400, its gradient drowns that of the labels in Adam, and a short run barely moves them.
    multi_view_weight=10.0,
    ramp_share=0.5,
    gcn_residual=True,
    teacher_decay=0.99,
    threshold=None,
)

PRESETS = {
    "quick": _QUICK,
    "few_labels": replace(
        _QUICK,
        steps=1500,
        distortion=1.0,
        erase=0.3,
        separate_augmentation=True,
        positive_cap=8.0,
    ),
    "cpu": replace(
        _QUICK,
        steps=1500,
        learning_rate=2e-3,
        depth=18,
        width=64,
        pretrained="timm/resnet18.a1_in1k",
        frozen_stages=1,
        image_size=100,
    ),
    "pretrained": replace(
        _QUICK,
        backbone="dinov2-small",
        image_size=126,
        steps=400,
        batch_size=128,
        learning_rate=3e-3,
        balance=(0.0,),
        classifier_decay=20.0,
        multi_view_weight=0.0,
        coregularization_weight=0.0,
        gcn_share=0.0,
        class_aware=True,
    ),
    "paper": _PAPER,
}
