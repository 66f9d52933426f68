"""The settings of a face labeller."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from tf_caps.backbones.dinov2 import PATCH
from tf_caps.backbones.frozen import Backbone
from tf_caps.models.faces import FaceConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import (
    Count,
    CountOrZero,
    NonNegative,
    Positive,
    Share,
    ShareBelowOne,
    within,
)

Method = Literal["mlcr", "supervised", "two_view", "mean_teacher", "co_training", "mlct"]


@dataclass(frozen=True, kw_only=True)
class MlcrConfig(FaceConfig, OptimizerConfig):
    """The defaults are the `paper` preset. docs/mlcr-config.md explains every key."""

    paths: ClassVar[tuple[str, ...]] = ("data", "unlabelled", "pretrained")

    fold: CountOrZero = 0
    labelled: int | None = None
    unlabelled: str | None = None

    method: Method = "mlcr"
    steps: int = 24_000
    batch_size: int = 50
    unlabelled_ratio: CountOrZero = 1
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 1e-3

    depth: Literal[10, 18, 34] = 34
    width: Count = 64
    backbone: Backbone | None = None
    pretrained: str | None = None
    frozen_stages: Annotated[int, within(0, 4)] = 0

    image_size: Annotated[int, within(8, 1024)] = 240
    crop_margin: int = 16
    flip: bool = True
    distortion: Annotated[float, within(0, 3)] = 0.0
    erase: Share = 0.0
    separate_augmentation: bool = False

    balance: tuple[float, ...] = (0.5,)
    positive_cap: float = 1.0
    label_reduction: Literal["sum", "mean"] = "sum"
    threshold: float | None = 0.5
    classifier_decay: NonNegative = 0.0

    multi_view_weight: NonNegative = 400.0
    signed_cosine: bool = False
    coregularization_weight: NonNegative = 100.0
    ramp_share: Share = 0.0

    gcn_share: ShareBelowOne = 0.25
    gcn_learning_rate: Positive = 1e-3
    normalize_dependency: bool = True
    gcn_residual: bool = False

    consistency_weight: NonNegative = 100.0
    teacher_decay: ShareBelowOne = 0.999
    rounds: Count = 3
    pseudo_label_weight: NonNegative = 1.0
    class_aware: bool = False
    confidence: float = 0.95
    mlct_blend: Share = 0.2
    mlct_share: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.labelled is None or self.labelled > 0, "labelled", "above 0, or none")
        self.require(
            0 <= self.crop_margin <= self.image_size / 2, "crop_margin", "0 to half of image_size"
        )
        self.require(self.positive_cap >= 1, "positive_cap", "1 or more")
        self.require(
            self.threshold is None or 0 < self.threshold < 1,
            "threshold",
            "between 0 and 1, or none",
        )
        if self.backbone:
            self.require(
                self.image_size % PATCH == 0, "image_size", "a multiple of 14 for a backbone"
            )
            self.require(not self.gcn_steps, "gcn_share", "0, as a backbone has too many features")
        self.require(0.5 <= self.confidence < 1, "confidence", "0.5 or more, and below 1")
        are_shares = bool(self.balance) and all(0 <= share <= 1 for share in self.balance)
        self.require(are_shares, "balance", "a list of shares from 0 to 1")
        if count := len(self.label_names):
            wanted = f"one share for all labels, or one for each of the {count}"
            self.require(len(self.balance) in (1, count), "balance", wanted)

    @property
    def gcn_steps(self) -> int:
        """The length of the second phase, which ends the run."""
        return math.ceil(self.gcn_share * self.steps) if self.method == "mlcr" else 0

    @property
    def exchanges_labels(self) -> bool:
        return self.method in ("co_training", "mlct") or (
            self.method == "mlcr" and self.class_aware
        )

    @property
    def term_weights(self) -> dict[str, float]:
        """The weight of each term of this method's loss."""
        exchanged = {"pseudo_label": self.pseudo_label_weight}
        further = {
            "mlcr": {
                "multi_view": self.multi_view_weight,
                "coregularization": self.coregularization_weight,
            },
            "mean_teacher": {"consistency": self.consistency_weight},
        }
        decay = {"decay": self.classifier_decay} if self.classifier_decay else {}
        return (
            {"supervised": 1.0}
            | further.get(self.method, {})
            | (exchanged if self.exchanges_labels else {})
            | decay
        )

    @property
    def uses_unlabelled(self) -> bool:
        terms = ("coregularization", "consistency", "pseudo_label")
        return self.unlabelled_ratio > 0 and any(map(self.term_weights.get, terms))
