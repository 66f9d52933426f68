"""The settings of a transforming auto-encoder, and its presets."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from tf_caps.models.config import ImageConfig
from tf_caps.models.settings import Count, Positive, within


@dataclass(frozen=True, kw_only=True)
class TransformingConfig(ImageConfig):
    """The defaults are the `quick` preset. docs/transforming-ae.md explains every key."""

    steps: int = 3000
    batch_size: int = 100

    variant: Literal["translation", "rotation", "shared_rotation", "affine"] = "translation"
    max_shift: Annotated[int, within(1, 1000, " pixels")] = 5
    max_angle: float = 180.0
    distortion: Annotated[float, within(0, 0.16, ", or images could collapse")] = 0.1
    input_shift: Annotated[int, within(0, 1000, " pixels")] = 0
    input_angle: Annotated[float, within(0, 180, " degrees")] = 0.0

    num_capsules: Count = 60
    recognition_units: Count = 10
    generation_units: Count = 20

    centered: bool = True
    pose_unit: Positive = 4.0
    initializer: Literal["spread", "small"] = "spread"
    generation_gain: Positive = 2.5
    objective: Literal["cross_entropy", "squared_error"] = "cross_entropy"
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: Positive = 1e-2
    schedule: Literal["cosine", "constant"] = "cosine"

    compare_cnn: bool = False
    cnn_width: Count = 16
    cnn_share: Positive = 0.3
    cnn_classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(0 < self.max_angle <= 180, "max_angle", "above 0 and at most 180 degrees")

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
