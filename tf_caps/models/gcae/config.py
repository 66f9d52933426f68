"""The settings and the presets. docs/gcae.md explains each key."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from tf_caps.models.clusters import ClusterConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import Count, NonNegative, Positive, within
from tf_caps.scenes.page import Ink

RefineSteps = Annotated[int, within(0, 1000)]
ObjectSize = Annotated[float, within(10, 10_000, " pixels")]


@dataclass(frozen=True, kw_only=True)
class GcaeConfig(ClusterConfig, OptimizerConfig):
    left_to_data: ClassVar[tuple[tuple[str, object], ...]] = (
        *ClusterConfig.left_to_data,
        ("object_size", None),
        ("ink", "auto"),
    )
    reinterpreting: ClassVar[tuple[str, ...]] = (*ClusterConfig.reinterpreting, "scenes")

    steps: int = 2000
    batch_size: int = 64
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 4e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    max_side: Count = 28

    num_parts: Annotated[int, within(1, 100)] = 14
    code_size: Annotated[int, within(1, 100)] = 10
    refine_steps: RefineSteps = 15
    contrast_weight: NonNegative = 0.0
    neighbor_weight: NonNegative = 0.0
    rehearsal_ratio: Positive = 0.5

    scenes: bool = False
    object_size: ObjectSize | None = None
    ink: Ink = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.num_clusters <= 1000, "num_clusters", "at most 1000")

    @property
    def latent_size(self) -> int:
        return self.code_size + 6 + self.shape[2]

    @property
    def rehearsal_steps(self) -> int:
        return max(int(self.rehearsal_ratio * self.steps), 1)

    @property
    def cell(self) -> float:
        """The pixels of a scene that make one pixel of a view."""
        return (self.object_size or self.shape[0]) / self.shape[0]


@dataclass(frozen=True)
class PredictSettings:
    """None stands for the run's own."""

    refine_steps: RefineSteps | None = None
    max_objects: Count | None = None
    object_size: ObjectSize | None = None


_CPU = GcaeConfig(steps=7000)

PRESETS = {
    "quick": GcaeConfig(),
    "cpu": _CPU,
    "guided": replace(_CPU, steps=10_000, contrast_weight=8.0, neighbor_weight=1.5),
}
