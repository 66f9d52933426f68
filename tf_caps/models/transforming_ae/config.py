"""The settings of a transforming auto-encoder, and its presets."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from tf_caps.models.config import ImageConfig


@dataclass(frozen=True, kw_only=True)
class TransformingConfig(ImageConfig):
    """The defaults are the `quick` preset. docs/transforming-ae.md explains every key."""

    steps: int = 3000
    batch_size: int = 100

    variant: Literal["translation", "rotation", "shared_rotation", "affine"] = "translation"
    max_shift: int = 5
    max_angle: float = 180.0
    distortion: float = 0.1
    input_shift: int = 0
    input_angle: float = 0.0

    num_capsules: int = 60
    recognition_units: int = 10
    generation_units: int = 20

    centered: bool = True
    pose_unit: float = 4.0
    initializer: Literal["spread", "small"] = "spread"
    generation_gain: float = 2.5
    objective: Literal["cross_entropy", "squared_error"] = "cross_entropy"
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: float = 1e-2
    schedule: Literal["cosine", "constant"] = "cosine"

    compare_cnn: bool = False
    cnn_width: int = 16
    cnn_share: float = 0.3
    cnn_classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("num_capsules", "recognition_units", "generation_units", "pose_unit")
        self.require_positive("generation_gain", "learning_rate", "cnn_width", "cnn_share")
        self.require(1 <= self.max_shift <= 1000, "max_shift", "from 1 to 1000 pixels")
        self.require(0 <= self.input_shift <= 1000, "input_shift", "from 0 to 1000 pixels")
        self.require(0 < self.max_angle <= 180, "max_angle", "above 0 and at most 180 degrees")
        self.require(0 <= self.input_angle <= 180, "input_angle", "from 0 to 180 degrees")
        self.require(
            0 <= self.distortion <= 0.16, "distortion", "from 0 to 0.16, or images could collapse"
        )

    @property
    def cnn_steps(self) -> int:
        return math.ceil(self.cnn_share * self.steps)


_QUICK = TransformingConfig()

PRESETS = {
    "quick": _QUICK,
    "cpu": replace(_QUICK, steps=8000, cnn_share=0.15),
    # Many capsules share the image out among fixed places. A few must follow it about.
    "equivariant": replace(
        _QUICK,
        steps=4000,
        batch_size=64,
        input_shift=3,
        num_capsules=4,
        recognition_units=100,
        generation_units=60,
        generation_gain=0.7,
    ),
    # 600 epochs of 55,000 images.
    "paper": replace(
        _QUICK,
        steps=330_000,
        centered=False,
        pose_unit=1.0,
        initializer="small",
        objective="squared_error",
        optimizer="adam",
        learning_rate=1e-4,
        schedule="constant",
        cnn_width=32,
        cnn_share=0.03,
    ),
}
