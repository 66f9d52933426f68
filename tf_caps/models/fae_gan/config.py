"""The settings of a face editor."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from tf_caps.layers.feature_maps.attention_norm import Statistics
from tf_caps.models.faces import FaceConfig
from tf_caps.models.settings import (
    Count,
    CountOrZero,
    NonNegative,
    Positive,
    Share,
    ShareBelowOne,
    must_be,
    within,
)

Method = Literal["fae_gan", "attgan", "stargan", "icgan", "fader"]
_SomeShare = Annotated[float, must_be("above 0, and at most 1", lambda share: 0 < share <= 1)]

STAGES = 5


@dataclass(frozen=True, kw_only=True)
class EditorConfig(FaceConfig):
    """The defaults are the `paper` preset. docs/fae-gan-config.md explains every key."""

    paths: ClassVar[tuple[str, ...]] = ("data", "pretrained")

    mirror: bool = False

    method: Method = "fae_gan"
    width: Count = 64
    decoder_width: Count = 128
    critic_width: Count = 64
    max_width: Count = 1024
    skips: Literal["attention", "plain", "none"] = "attention"
    decoder_norm: Statistics = "layer"
    critic_norm: Literal["instance", "layer", "none"] = "instance"
    attention_width: Count = 128
    attention_statistics: Statistics = "batch"
    attention_gate: Literal["sigmoid", "linear"] = "sigmoid"

    reconstruction_weight: NonNegative = 100.0
    classification_weight: NonNegative | None = None
    critic_classification_weight: NonNegative | None = None
    penalty_weight: NonNegative = 10.0

    steps: int = 284_100
    batch_size: int = 32
    learning_rate: Positive = 2e-4
    fine_tune_share: ShareBelowOne = 1 / 3
    critic_steps: Count = 5

    local: bool = False
    pretrained: str | None = None
    change_weight: NonNegative = 1.0
    roughness_weight: NonNegative = 10.0
    conditioning: Literal["target", "difference"] = "target"
    simultaneous: bool = False
    warm_up_share: ShareBelowOne = 0.0
    flip_share: Share = 0.0
    own_share: Share = 0.0
    rare_share: Annotated[float, within(0, 0.5)] = 0.0
    reconstruction_share: _SomeShare = 1.0
    penalty_share: _SomeShare = 1.0
    intensity: Positive = 1.0

    cycle_weight: NonNegative = 10.0
    residual_blocks: CountOrZero = 6
    noise_size: Count = 100
    encoder_share: ShareBelowOne = 0.25
    fader_weight: NonNegative = 1e-4

    judge_width: Count = 16
    judge_steps: Count = 71_000
    judge_learning_rate: Positive = 2e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.batch_size >= 2, "batch_size", "2 or more, since faces swap labels")
        is_whole = self.image_size in range(2**STAGES, 1025, 2**STAGES)
        self.require(is_whole, "image_size", "a multiple of 32, from 32 to 1024")

    @property
    def is_local(self) -> bool:
        """The baselines always redraw the whole face."""
        return self.local and self.method == "fae_gan"

    @property
    def has_image_critic(self) -> bool:
        """The method is trained against a Wasserstein critic with a classifier's head."""
        return self.method in ("fae_gan", "attgan", "stargan") and not self.is_local

    @property
    def early_steps(self) -> int:
        """The length of the warm-up, or of the GAN that IcGAN trains before its encoders."""
        if self.method == "icgan":
            return self.steps - math.ceil(self.encoder_share * self.steps)
        return int(self.warm_up_share * self.steps) if self.has_image_critic else 0

    @property
    def batches_per_step(self) -> int:
        """Only Wasserstein critics take steps of their own."""
        return self.critic_steps + (not self.simultaneous) if self.has_image_critic else 1

    def widths(self, first: int, count: int = STAGES) -> list[int]:
        """The channels of `count` stages, from the largest map to the smallest."""
        return [min(first * 2**stage, self.max_width) for stage in range(count)]
