"""The settings of the constellation autoencoder."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tf_caps.data.constellations import MAX_POINTS, SYNTHETIC
from tf_caps.models.optimizers import OptimizerConfig


@dataclass(frozen=True, kw_only=True)
class CcaeConfig(OptimizerConfig):
    """The defaults are the released recipe. docs/ccae.md explains each key."""

    from_data: ClassVar[tuple[str, ...]] = ("num_points", "frame")

    data: str = SYNTHETIC
    steps: int = 300_000
    batch_size: int = 32
    learning_rate: float = 1e-4
    clip_norm: float | None = None

    num_points: int | None = None
    frame: tuple[float, float, float] | None = None

    num_capsules: int = 3
    num_votes: int = 4
    encoder: Literal["transformer", "agreement"] = "transformer"
    decoder: Literal["capsules", "points"] = "capsules"

    # The transformer and its decoder.
    num_blocks: int = 4
    num_heads: int = 4
    token_width: int = 128
    code_width: int = 32
    capsule_layers: tuple[int, ...] = (128, 32)
    capsule_hidden: int = 128
    deformations: bool = True
    equal_votes: bool = False
    presence_noise: float = 2.0
    center_scenes: bool = False
    input_gain: float = 1.0
    pose_gain: float = 1.0
    scale_gain: float = 1.0

    # The search for agreement.
    restarts: int = 0

    deformation_weight: float = 10.0
    prior_within_weight: float = 1.0
    prior_between_weight: float = 1.0
    lone_point_weight: float = 10.0
    capsule_count_weight: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("num_capsules", "num_votes", "num_heads", "token_width")
        self.require_positive("code_width", "capsule_hidden")
        self.require_positive("input_gain", "pose_gain", "scale_gain")
        self.require_non_negative("num_blocks", "presence_noise", "restarts")
        self.require_non_negative(*(f"{term}_weight" for term in self.term_weights()))
        self.require(min(self.capsule_layers, default=1) > 0, "capsule_layers", "widths above 0")
        self.require(self.clip_norm is None or self.clip_norm > 0, "clip_norm", "above 0, or none")
        if self.num_points is not None:
            fits = 2 <= self.num_points <= MAX_POINTS
            self.require(fits, "num_points", f"from 2 to {MAX_POINTS}")
        if self.frame is not None:
            self.require(self.frame[2] > 0, "frame", "[x, y, radius] with a radius above 0")
        if self.encoder == "agreement":
            self.require(self.num_votes >= 3, "num_votes", "3 or more if encoder is agreement")
            wanted = "capsules if encoder is agreement. Run the baseline with --preset=quick"
            self.require(self.decoder == "capsules", "decoder", wanted)
        else:
            self.require(not self.restarts, "restarts", "0 unless encoder is agreement")

    def term_weights(self) -> dict[str, float]:
        """The weight of each term that the loss adds to minus the points' score."""
        return {
            "deformation": self.deformation_weight,
            "prior_within": self.prior_within_weight,
            "prior_between": self.prior_between_weight,
            "lone_point": self.lone_point_weight,
            "capsule_count": self.capsule_count_weight,
        }
