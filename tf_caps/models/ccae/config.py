"""The settings of the two constellation autoencoders, and their presets.

docs/ccae.md explains each key.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from tf_caps.data.constellations import MAX_POINTS, SYNTHETIC
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import (
    Count,
    CountOrZero,
    Depth,
    NonNegative,
    Positive,
    must_be,
    within,
)


@dataclass(frozen=True, kw_only=True)
class ConstellationConfig(OptimizerConfig):
    """What both have. The defaults are the released recipe."""

    from_data: ClassVar[tuple[str, ...]] = ("num_points", "frame")

    data: str = SYNTHETIC
    steps: int = 300_000
    batch_size: int = 32
    learning_rate: Positive = 1e-4
    clip_norm: Positive | None = None

    num_points: Annotated[int, within(2, MAX_POINTS)] | None = None
    frame: tuple[float, float, float] | None = None
    num_capsules: Count = 3
    num_votes: Count = 4

    prior_within_weight: NonNegative = 1.0
    prior_between_weight: NonNegative = 1.0
    lone_point_weight: NonNegative = 10.0
    capsule_count_weight: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame is not None:
            self.require(self.frame[2] > 0, "frame", "[x, y, radius] with a radius above 0")


@dataclass(frozen=True, kw_only=True)
class CcaeConfig(ConstellationConfig):
    """The paper's model, in which a set transformer gives the poses."""

    encoder: Literal["transformer"] = "transformer"
    decoder: Literal["capsules", "points"] = "capsules"
    num_blocks: Depth = 4
    num_heads: Count = 4
    token_width: Count = 128
    code_width: Count = 32
    capsule_layers: tuple[Count, ...] = (128, 32)
    capsule_hidden: Count = 128
    deformations: bool = True
    deformation_weight: NonNegative = 10.0
    equal_votes: bool = False
    presence_noise: NonNegative = 2.0
    center_scenes: bool = False
    input_gain: Positive = 1.0
    pose_gain: Positive = 1.0
    scale_gain: Positive = 1.0


@dataclass(frozen=True, kw_only=True)
class AgreementConfig(ConstellationConfig):
    """Our model, in which a search gives the poses. The defaults are the `cpu` preset."""

    encoder: Literal["agreement"] = "agreement"
    num_votes: Annotated[Count, must_be("3 or more", lambda count: count >= 3)] = 4
    restarts: CountOrZero = 5

    steps: int = 1500
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 0.01
    schedule: Literal["constant", "cosine"] = "cosine"
    prior_within_weight: NonNegative = 0.0
    prior_between_weight: NonNegative = 0.0
    lone_point_weight: NonNegative = 0.0


ENCODERS = {"transformer": CcaeConfig, "agreement": AgreementConfig}

_QUICK = CcaeConfig(
    steps=3000,
    optimizer="adam",
    learning_rate=3e-3,
    schedule="cosine",
    clip_norm=5.0,
    num_blocks=2,
    num_heads=2,
    token_width=32,
    code_width=64,
    capsule_layers=(),
    capsule_hidden=64,
    deformations=False,
    equal_votes=True,
    presence_noise=0.0,
    center_scenes=True,
    input_gain=10.0,
    pose_gain=0.1,
    scale_gain=0.2,
    deformation_weight=0.0,
    prior_within_weight=0.0,
    prior_between_weight=0.0,
    lone_point_weight=0.0,
    capsule_count_weight=30.0,
)

PRESETS: dict[str, CcaeConfig | AgreementConfig] = {
    "quick": _QUICK,
    "cpu": AgreementConfig(),
    "paper": CcaeConfig(),
}
