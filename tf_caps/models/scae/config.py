"""The settings of SCAE and of its part stage. Defaults are the released MNIST recipe."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from tf_caps.backbones.frozen import Backbone
from tf_caps.layers.capsules.encoders import encoder_factory
from tf_caps.layers.capsules.part_encoder import Pooling
from tf_caps.layers.capsules.set_transformer import Masking
from tf_caps.layers.capsules.template_decoder import Mixing, Squashing
from tf_caps.models.clusters import ClusterConfig
from tf_caps.models.figures import FigureConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import (
    Count,
    CountOrZero,
    NonNegative,
    Positive,
    must_be,
)
from tf_caps.ops.backend import Backend

Reading = Literal["prior", "posterior"]
_Several = Annotated[int, must_be("2 or more", lambda count: count >= 2)]
_Widths = Annotated[
    tuple[int, ...], must_be("one or more widths above 0", lambda each: min(each, default=0) > 0)
]
_Moments = Annotated[
    tuple[float, ...], must_be("fractions in [0, 1)", lambda each: all(0 <= x < 1 for x in each))
]

# A fine group has this many times as many clusters as were asked for.
_FINE = 3


@dataclass(frozen=True, kw_only=True)
class PcaeConfig(FigureConfig, OptimizerConfig):
    """The part capsule autoencoder. docs/scae-config.md explains each key."""

    steps: int = 300_000
    backend: Backend = "auto"

    canvas_margin: CountOrZero = 12
    target: Literal["image", "sobel"] = "image"
    rotation: NonNegative = 0.0
    zoom: NonNegative = 0.0
    shear: NonNegative = 0.0
    shift: NonNegative = 0.0
    elastic: NonNegative = 0.0
    flip: bool = False
    contrast: NonNegative = 0.0

    encoder: str = "paper"
    pooling: Pooling = "attention"
    num_parts: Count = 40
    special_features: CountOrZero = 16
    part_noise: NonNegative = 2.0
    spread_parts: bool = False
    similarity: bool = False

    template_size: _Several = 11
    mixing: Mixing = "alpha"
    squashing: Squashing = "sigmoid"
    pixel_scale: Positive | None = 1.0
    template_gain: Positive = 1.0
    alpha_bump: NonNegative = 0.0
    predicted_templates: bool = False
    learned_background: bool = False

    image_weight: NonNegative = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        encoder_factory(self.encoder)
        if self.predicted_templates:
            self.require(self.special_features > 0, "special_features", "above 0 to predict from")

    @property
    def canvas_shape(self) -> tuple[int, int, int]:
        height, width, channels = self.shape
        return height + self.canvas_margin, width + self.canvas_margin, channels


@dataclass(frozen=True, kw_only=True)
class ScaeConfig(PcaeConfig, ClusterConfig):
    """Both stages. docs/scae-config.md explains each key."""

    reinterpreting: ClassVar[tuple[str, ...]] = (
        *PcaeConfig.reinterpreting,
        *("num_heads", "presence_source"),
    )
    paths: ClassVar[tuple[str, ...]] = ("data", "pretrained")

    object_encoder: Literal["set_transformer", "mlp"] = "set_transformer"
    tokens: Literal["template", "embedding"] = "template"
    stop_part_gradients: bool = True
    masking: Masking = "hard"
    num_blocks: CountOrZero = 3
    num_heads: Count = 1
    token_width: Count = 16
    code_width: Count = 256
    num_codes: int | None = None

    object_layers: Literal[1, 2] = 1
    num_objects: Count = 32
    num_groups: Count = 5
    capsule_layers: _Widths = (128, 32)
    capsule_hidden: Count = 128
    presence: Literal["sigmoid", "softmax"] = "sigmoid"
    presence_source: Literal["capsules", "encoder"] = "capsules"
    object_noise: NonNegative = 2.0
    deformations: bool = True
    normalize_votes: bool = False
    dummy_vote: bool = True
    posterior_mass: Literal["normalized", "unnormalized"] = "normalized"

    parts_weight: NonNegative = 1.0
    deformation_weight: NonNegative = 10.0
    prior_within_weight: NonNegative = 2.0
    prior_between_weight: NonNegative = 0.35
    posterior_within_weight: NonNegative = 0.7
    posterior_between_weight: NonNegative = 0.2

    information_weight: NonNegative = 0.0
    balance: Positive = 1.3
    balance_by_view: bool = False
    fine_groups: CountOrZero = 0
    fine_source: Literal["codes", "encoder"] = "codes"
    light_view: NonNegative = 0.3
    likelihood_stride: Count = 1
    neighbors: CountOrZero = 0
    mine_by: Literal["pixels", "edges", "central_edges"] = "pixels"
    mine_at: _Moments = ()
    restart_at: _Moments = ()
    correct_at: _Moments = ()

    features: Reading = "prior"

    backbone: Backbone | None = None
    pretrained: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.information_weight:
            self.require(self.presence == "softmax", "presence", "softmax for information_weight")
        if self.num_codes is not None:
            divides = self.num_codes > 0 and self.num_capsules % self.num_codes == 0
            self.require(divides, "num_codes", f"a divisor of the {self.num_capsules} capsules")

    @property
    def num_capsules(self) -> int:
        """K. Softmax presence has one capsule for each cluster in each group."""
        if self.presence == "softmax":
            return self.num_groups * self.num_clusters
        return self.num_objects

    @property
    def group_shape(self) -> tuple[int, int]:
        return self.num_groups, self.num_clusters

    @property
    def fine_shape(self) -> tuple[int, int]:
        return self.fine_groups, _FINE * self.num_clusters
