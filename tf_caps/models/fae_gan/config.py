"""The settings that every method of editing has. docs/fae-gan-config.md explains every key."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from tf_caps.models.faces import FaceConfig
from tf_caps.models.settings import Count, Positive, must_be

SomeShare = Annotated[float, must_be("above 0, and at most 1", lambda share: 0 < share <= 1)]

#: How often the judge, and the networks of the paper, halve a face.
STAGES = 5


@dataclass(frozen=True, kw_only=True)
class MethodConfig(FaceConfig):
    """Each method extends it. The defaults are the paper's."""

    #: The judge sees a larger face shrunk to this side.
    judged_side: ClassVar[int] = 1024

    method: str = ""
    mirror: bool = False
    width: Count = 64

    steps: int = 284_100
    batch_size: int = 32
    learning_rate: Positive = 2e-4
    intensity: Positive = 1.0

    judge_width: Count = 16
    judge_steps: Count = 71_000
    judge_learning_rate: Positive = 2e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        own = type(self).method
        self.require(self.method == own, "method", f"{own} in a {type(self).__name__}")
        self.require(self.batch_size >= 2, "batch_size", "2 or more, since faces swap labels")
        is_whole = self.image_size in range(2**STAGES, 1025, 2**STAGES)
        self.require(is_whole, "image_size", "a multiple of 32, from 32 to 1024")
