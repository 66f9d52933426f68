"""The settings of the photographic editor, and its presets."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tf_caps.backbones.frozen import SOURCES
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.settings import Count, Positive


@dataclass(frozen=True, kw_only=True)
class PhotographicConfig(MethodConfig):
    """The settings of our photographic editor. The defaults are the `quick` preset."""

    paths: ClassVar[tuple[str, ...]] = ("data", "pretrained", "backbone_weights")
    judged_side: ClassVar[int] = 64

    method: str = "photographic"
    mirror: bool = True
    drawn: tuple[str, ...] | None = None

    width: Count = 24
    critic_width: Count = 32
    skips: Literal["attention", "plain", "none"] = "plain"
    attention_width: Count = 16
    pretrained: str | None = SOURCES["resnet18"]
    backbone_weights: str | None = SOURCES["dinov2-small"]

    steps: int = 3000
    batch_size: int = 24
    learning_rate: Positive = 1.2e-3

    judge_width: Count = 8
    judge_steps: Count = 800
    judge_learning_rate: Positive = 3e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.batch_size >= 3, "batch_size", "3 or more, since it serves three tasks")
        is_known = not self.label_names or set(self.drawn or ()) <= set(self.label_names)
        self.require(is_known, "drawn", "some of the label_names")

    @property
    def early_steps(self) -> int:
        """The steps in which the retoucher learns too."""
        return -(-self.steps // 3)


PRESETS = {
    "quick": PhotographicConfig(),
    "cpu": PhotographicConfig(width=32, steps=12_000, judge_width=12, judge_steps=2500),
}
