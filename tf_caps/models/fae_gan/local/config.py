"""The settings of the local editor."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tf_caps.layers.feature_maps.attention_norm import Gate
from tf_caps.models.fae_gan.config import MethodConfig, SomeShare
from tf_caps.models.settings import Count, NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class LocalConfig(MethodConfig):
    """No preset has these. They come from a stored run."""

    paths: ClassVar[tuple[str, ...]] = ("data", "pretrained")

    method: str = "local"
    image_size: int = 32
    mirror: bool = True

    width: Count = 16
    decoder_width: Count = 16
    critic_width: Count = 16
    skips: Literal["attention", "plain", "none"] = "attention"
    attention_width: Count = 8
    attention_gate: Gate = "sigmoid"
    pretrained: str | None = None

    steps: int = 3000
    batch_size: int = 16
    learning_rate: Positive = 1e-3
    intensity: Positive = 1.2
    change_weight: NonNegative = 1.0
    roughness_weight: NonNegative = 10.0
    penalty_share: SomeShare = 0.25

    judge_width: Count = 8
    judge_steps: Count = 800
    judge_learning_rate: Positive = 3e-3
