"""The settings and the presets. docs/pages.md explains each key."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from tf_caps.documents import synthetic
from tf_caps.models.config import ReadingConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import Positive, Share, within


@dataclass(frozen=True, kw_only=True)
class PagesConfig(ReadingConfig, OptimizerConfig):
    from_data: ClassVar[tuple[str, ...]] = ("x_height", "slant", "contrast", "pixel_range")
    left_to_data: ClassVar[tuple[tuple[str, object], ...]] = (("x_height", None), ("slant", None))

    data: str = synthetic.NAME
    steps: int = 1200
    batch_size: int = 8
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 4e-3
    schedule: Literal["constant", "cosine"] = "cosine"

    num_clusters: Annotated[int, within(2, 2000)] = 220
    sample_columns: Annotated[int, within(1000, 2_000_000)] = 250_000
    reader_ratio: Positive = 0.75

    x_height: Positive | None = None
    slant: Annotated[float, within(-1, 1)] | None = None
    contrast: Share = 0.0

    @property
    def reader_steps(self) -> int:
        return max(int(self.reader_ratio * self.steps), 1)


PRESETS = {"quick": PagesConfig(), "cpu": PagesConfig(steps=6000, sample_columns=600_000)}
