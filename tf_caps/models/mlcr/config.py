"""The settings of a face labeller: those of one kind of views, joined to those of one method.

The defaults are the `paper` preset. docs/mlcr-config.md explains every key.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, make_dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, get_args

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
    must_be,
    within,
)
from tf_caps.models.variants import chosen_kind


@dataclass(frozen=True, kw_only=True)
class LabellerConfig(FaceConfig, OptimizerConfig):
    """What every labeller has."""

    paths: ClassVar[tuple[str, ...]] = ("data", "unlabelled", "pretrained")

    method: str
    fold: CountOrZero = 0
    labelled: Count | None = None
    unlabelled: str | None = None
    image_size: Annotated[int, within(8, 1024)] = 240
    pretrained: str | None = None

    steps: int = 24_000
    batch_size: int = 50
    unlabelled_ratio: CountOrZero = 1
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 1e-3

    balance: tuple[Share, ...] = (0.5,)
    positive_cap: Annotated[float, must_be("1 or more", lambda cap: cap >= 1)] = 1.0
    label_reduction: Literal["sum", "mean"] = "sum"
    threshold: Annotated[float, must_be("between 0 and 1", lambda p: 0 < p < 1)] | None = 0.5
    classifier_decay: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self.label_names) or len(self.balance)
        wanted = "one share for all labels, or one for each"
        self.require(bool(self.balance) and len(self.balance) in (1, count), "balance", wanted)

    @property
    def method_weights(self) -> dict[str, float]:
        """The weight of each term that the method adds to the labels' cross-entropy."""
        return {}

    @property
    def exchanges_labels(self) -> bool:
        return "pseudo_label" in self.method_weights

    @property
    def uses_unlabelled(self) -> bool:
        terms = ("coregularization", "consistency", "pseudo_label")
        return self.unlabelled_ratio > 0 and any(map(self.method_weights.get, terms))


@dataclass(frozen=True, kw_only=True)
class ResNetViews(LabellerConfig):
    """Each view is a ResNet that learns."""

    depth: Literal[10, 18, 34] = 34
    width: Count = 64
    frozen_stages: Annotated[int, within(0, 4)] = 0

    crop_margin: CountOrZero = 16
    flip: bool = True
    distortion: Annotated[float, within(0, 3)] = 0.0
    erase: Share = 0.0
    separate_augmentation: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.crop_margin <= self.image_size / 2, "crop_margin", "half a side at most")


@dataclass(frozen=True, kw_only=True)
class OnBackbone(LabellerConfig):
    backbone: Backbone

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.image_size % PATCH == 0, "image_size", "a multiple of 14 for a backbone")


@dataclass(frozen=True, kw_only=True)
class MixedViews(OnBackbone, ResNetViews):
    """One view reads the features of a frozen network, and the other is a ResNet that learns."""

    paths: ClassVar[tuple[str, ...]] = (*LabellerConfig.paths, "backbone_weights")

    backbone_weights: str | None = None


@dataclass(frozen=True, kw_only=True)
class FrozenViews(OnBackbone):
    """Only stored runs have these: both views read the features of one frozen network."""

    both_frozen: Literal[True] = True


@dataclass(frozen=True, kw_only=True)
class LabelsAlone(LabellerConfig):
    method: Literal["supervised", "two_view"]


@dataclass(frozen=True, kw_only=True)
class MeanTeacher(LabellerConfig):
    method: Literal["mean_teacher"]
    consistency_weight: NonNegative = 100.0
    teacher_decay: ShareBelowOne = 0.999
    ramp_share: Share = 0.0

    @property
    def method_weights(self) -> dict[str, float]:
        return {"consistency": self.consistency_weight}


@dataclass(frozen=True, kw_only=True)
class LabelExchange(LabellerConfig):
    """In each of some rounds, the views give the unlabelled faces labels to learn from."""

    rounds: Count = 3
    pseudo_label_weight: NonNegative = 1.0

    @property
    def method_weights(self) -> dict[str, float]:
        return {"pseudo_label": self.pseudo_label_weight}


@dataclass(frozen=True, kw_only=True)
class CoTraining(LabelExchange):
    method: Literal["co_training"]
    confidence: Annotated[float, must_be("0.5 or more, and below 1", lambda p: 0.5 <= p < 1)] = 0.95


@dataclass(frozen=True, kw_only=True)
class Mlct(LabelExchange):
    method: Literal["mlct"]
    mlct_blend: Share = 0.2
    mlct_share: Share = 0.5


@dataclass(frozen=True, kw_only=True)
class Coregularization(LabellerConfig):
    """The first phase of MLCR."""

    method: Literal["mlcr"] = "mlcr"
    multi_view_weight: NonNegative = 400.0
    signed_cosine: bool = False
    coregularization_weight: NonNegative = 100.0
    keep_shares: bool = False
    ramp_share: Share = 0.0

    @property
    def method_weights(self) -> dict[str, float]:
        return {
            "multi_view": self.multi_view_weight,
            "coregularization": self.coregularization_weight,
        }


@dataclass(frozen=True, kw_only=True)
class BothPhases(Coregularization):
    """MLCR with its GCN."""

    gcn_share: ShareBelowOne = 0.25
    gcn_learning_rate: Positive = 1e-3
    normalize_dependency: bool = True
    gcn_residual: bool = False

    @property
    def gcn_steps(self) -> int:
        """The length of the second phase, which ends the run."""
        return math.ceil(self.gcn_share * self.steps)


@dataclass(frozen=True, kw_only=True)
class MlcrConfig(BothPhases, ResNetViews):
    """MLCR as published. `config_type` gives the class for any other labeller."""


@dataclass(frozen=True, kw_only=True)
class ClassAware(LabelExchange):
    """Only stored runs have this: MLCR's views also exchange labels, in the labelled shares."""

    class_aware: Literal[True] = True

    @property
    def method_weights(self) -> dict[str, float]:
        mlcr = super(LabelExchange, self).method_weights
        return mlcr | super().method_weights


_VIEWS = {"none": ResNetViews} | dict.fromkeys(get_args(Backbone), MixedViews)
_METHODS = {
    "mlcr": BothPhases,
    "supervised": LabelsAlone,
    "two_view": LabelsAlone,
    "mean_teacher": MeanTeacher,
    "co_training": CoTraining,
    "mlct": Mlct,
}


def config_type(settings: Mapping[str, Any]) -> type[LabellerConfig]:
    """The config that has just the keys of the `method` and `backbone` among `settings`."""
    views: type = chosen_kind("backbone", _VIEWS, settings)
    methods = _METHODS
    if settings.get("both_frozen"):
        views, methods = FrozenViews, _METHODS | {"mlcr": Coregularization}
    first = (ClassAware,) if settings.get("class_aware") else ()
    kinds = {name: _joined(*first * (name == "mlcr"), own, views) for name, own in methods.items()}
    return chosen_kind("method", kinds, {"method": "mlcr", **settings})


@cache
def _joined(*bases: type) -> type[LabellerConfig]:
    if bases == MlcrConfig.__bases__:
        return MlcrConfig
    name = "And".join(base.__name__ for base in bases)
    return make_dataclass(name, [], bases=bases, frozen=True, kw_only=True)
