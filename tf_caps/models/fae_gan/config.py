"""The settings of a face editor."""

import math
from dataclasses import dataclass
from typing import Literal

from tf_caps.layers.attention_norm import Statistics
from tf_caps.models.faces import FaceConfig

Method = Literal["fae_gan", "attgan", "stargan", "icgan", "fader"]

STAGES = 5


@dataclass(frozen=True, kw_only=True)
class EditorConfig(FaceConfig):
    """The defaults are the `paper` preset. docs/fae-gan-config.md explains every key."""

    mirror: bool = False

    method: Method = "fae_gan"
    width: int = 64
    decoder_width: int = 128
    critic_width: int = 64
    max_width: int = 1024
    skips: Literal["attention", "plain", "none"] = "attention"
    decoder_norm: Statistics = "layer"
    critic_norm: Literal["instance", "layer", "none"] = "instance"
    attention_width: int = 128
    attention_statistics: Statistics = "batch"
    attention_gate: Literal["sigmoid", "linear"] = "sigmoid"

    reconstruction_weight: float = 100.0
    classification_weight: float | None = None
    critic_classification_weight: float | None = None
    penalty_weight: float = 10.0

    steps: int = 284_100
    batch_size: int = 32
    learning_rate: float = 2e-4
    fine_tune_share: float = 1 / 3
    critic_steps: int = 5

    conditioning: Literal["target", "difference"] = "target"
    simultaneous: bool = False
    warm_up_share: float = 0.0
    flip_share: float = 0.0
    own_share: float = 0.0
    rare_share: float = 0.0
    reconstruction_share: float = 1.0
    penalty_share: float = 1.0
    intensity: float = 1.0

    cycle_weight: float = 10.0
    residual_blocks: int = 6
    noise_size: int = 100
    encoder_share: float = 0.25
    fader_weight: float = 1e-4

    judge_width: int = 16
    judge_steps: int = 71_000
    judge_learning_rate: float = 2e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("width", "decoder_width", "critic_width", "max_width")
        self.require_positive("attention_width", "learning_rate", "critic_steps", "intensity")
        self.require_positive("noise_size", "judge_width", "judge_steps", "judge_learning_rate")
        self.require_non_negative("reconstruction_weight", "penalty_weight", "cycle_weight")
        self.require_non_negative("residual_blocks", "fader_weight")
        for key in ("classification_weight", "critic_classification_weight"):
            if getattr(self, key) is not None:
                self.require_non_negative(key)
        for key in ("fine_tune_share", "warm_up_share", "encoder_share"):
            self.require(0 <= getattr(self, key) < 1, key, "0 or more, and below 1")
        for key in ("reconstruction_share", "penalty_share"):
            self.require(0 < getattr(self, key) <= 1, key, "above 0, and at most 1")
        self.require(0 <= self.rare_share <= 0.5, "rare_share", "from 0 to 0.5")
        for key in ("flip_share", "own_share"):
            self.require(0 <= getattr(self, key) <= 1, key, "from 0 to 1")
        self.require(self.batch_size >= 2, "batch_size", "2 or more, since faces swap labels")
        is_whole = self.image_size in range(2**STAGES, 1025, 2**STAGES)
        self.require(is_whole, "image_size", "a multiple of 32, from 32 to 1024")

    @property
    def has_image_critic(self) -> bool:
        """The method is trained against a Wasserstein critic with a classifier's head."""
        return self.method in ("fae_gan", "attgan", "stargan")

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
