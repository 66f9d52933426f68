"""The settings of the constellation autoencoder."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from tf_caps.data.constellations import MAX_POINTS, SYNTHETIC
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import (
    Count,
    CountOrZero,
    NonNegative,
    Positive,
    within,
)


@dataclass(frozen=True, kw_only=True)
class CcaeConfig(OptimizerConfig):
    """The defaults are the released recipe. docs/ccae.md explains each key."""

    from_data: ClassVar[tuple[str, ...]] = ("num_points", "frame")

    data: str = SYNTHETIC
    steps: int = 300_000
    batch_size: int = 32
    learning_rate: Positive = 1e-4
    clip_norm: float | None = None

    num_points: Annotated[int, within(2, MAX_POINTS)] | None = None
    frame: tuple[float, float, float] | None = None

    num_capsules: Count = 3
    num_votes: Count = 4
    encoder: Literal["transformer", "agreement"] = "transformer"
    decoder: Literal["capsules", "points"] = "capsules"

    # The transformer and its decoder.
    num_blocks: CountOrZero = 4
    num_heads: Count = 4
    token_width: Count = 128
    code_width: Count = 32
    capsule_layers: tuple[int, ...] = (128, 32)
    capsule_hidden: Count = 128
    deformations: bool = True
    equal_votes: bool = False
    presence_noise: NonNegative = 2.0
    center_scenes: bool = False
    input_gain: Positive = 1.0
    pose_gain: Positive = 1.0
    scale_gain: Positive = 1.0

    # The search for agreement.
    restarts: CountOrZero = 0

    deformation_weight: NonNegative = 10.0
    prior_within_weight: NonNegative = 1.0
    prior_between_weight: NonNegative = 1.0
    lone_point_weight: NonNegative = 10.0
    capsule_count_weight: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(min(self.capsule_layers, default=1) > 0, "capsule_layers", "widths above 0")
        self.require(self.clip_norm is None or self.clip_norm > 0, "clip_norm", "above 0, or none")
        if self.frame is not None:
            self.require(self.frame[2] > 0, "frame", "[x, y, radius] with a radius above 0")
        if self.encoder == "agreement":
            self.require(self.num_votes >= 3, "num_votes", "3 or more if encoder is agreement")
            wanted = "capsules if encoder is agreement. Run the baseline with --preset=quick"
            self.require(self.decoder == "capsules", "decoder", wanted)
        else:
            self.require(not self.restarts, "restarts", "0 unless encoder is agreement")

    def term_weights(self) -> dict[str, float]:
        """The weight of each term of the loss. "points" is minus their score."""
        return {
            "points": 1.0,
            "deformation": self.deformation_weight,
            "prior_within": self.prior_within_weight,
            "prior_between": self.prior_between_weight,
            "lone_point": self.lone_point_weight,
            "capsule_count": self.capsule_count_weight,
        }
