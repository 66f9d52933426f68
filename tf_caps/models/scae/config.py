"""The settings of SCAE and of its part stage. The defaults are the preset `quick`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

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
_Span = Annotated[
    _Moments,
    must_be(
        "[] or two rising fractions",
        lambda ends: not ends or (len(ends) == 2 and ends[0] < ends[1]),
    ),
]

# A fine group has this many times as many clusters as were asked for.
_FINE = 3


@dataclass(frozen=True, kw_only=True)
class PcaeConfig(FigureConfig, OptimizerConfig):
    """The part capsule autoencoder. docs/scae-config.md explains each key."""

    steps: int = 1500
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 1.5e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    backend: Backend = "auto"

    canvas_margin: CountOrZero = 0
    target: Literal["image", "sobel"] = "image"
    rotation: NonNegative = 20.0
    zoom: NonNegative = 0.2
    shear: NonNegative = 0.25
    shift: NonNegative = 0.07
    elastic: NonNegative = 0.06
    flip: bool = False
    contrast: NonNegative = 0.3

    encoder: str = "deep"
    pooling: Pooling = "dense"
    num_parts: Count = 16
    special_features: CountOrZero = 8
    part_noise: NonNegative = 0.0
    spread_parts: bool = True
    similarity: bool = False

    template_size: _Several = 11
    mixing: Mixing = "alpha"
    squashing: Squashing = "sigmoid"
    pixel_scale: Positive | None = 0.5
    template_gain: Positive = 20.0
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

    object_encoder: Literal["set_transformer", "mlp"] = "set_transformer"
    tokens: Literal["template", "embedding"] = "embedding"
    stop_part_gradients: bool = False
    masking: Masking = "soft"
    num_blocks: CountOrZero = 1
    num_heads: Count = 4
    token_width: Count = 32
    code_width: Count = 64
    num_codes: int | None = 1

    object_layers: Literal[1, 2] = 1
    num_objects: Count | None = 32
    num_groups: Count = 5
    capsule_layers: _Widths = (32,)
    capsule_hidden: Count = 24
    presence: Literal["sigmoid", "softmax"] = "softmax"
    presence_source: Literal["capsules", "encoder"] = "encoder"
    object_noise: NonNegative = 0.0
    deformations: bool = True
    normalize_votes: bool = False
    dummy_vote: bool = True
    posterior_mass: Literal["normalized", "unnormalized"] = "normalized"

    parts_weight: NonNegative = 0.2
    deformation_weight: NonNegative = 1.0
    prior_within_weight: NonNegative = 0.0
    prior_between_weight: NonNegative = 0.0
    posterior_within_weight: NonNegative = 0.0
    posterior_between_weight: NonNegative = 0.0
    deal_between: _Span = ()

    information_weight: NonNegative = 100.0
    balance: Positive = 1.3
    balance_by_view: bool = True
    even_out: bool = True
    fine_groups: CountOrZero = 4
    fine_source: Literal["codes", "encoder"] = "encoder"
    likelihood_stride: Count = 4
    neighbors: CountOrZero = 5
    mine_by: Literal["pixels", "edges", "central_edges"] = "pixels"
    mine_at: _Moments = (0.0, 0.2, 0.4)
    restart_at: _Moments = (0.1, 0.2, 0.3)
    correct_at: _Moments = (0.4,)

    features: Reading = "prior"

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
        return self.num_objects or self.num_clusters

    @property
    def group_shape(self) -> tuple[int, int]:
        return self.num_groups, self.num_clusters

    @property
    def fine_shape(self) -> tuple[int, int]:
        return self.fine_groups, _FINE * self.num_clusters
