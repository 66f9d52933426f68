"""The settings of SCAE and of its part stage. Defaults are the released MNIST recipe."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

from tf_caps.layers.encoders import encoder_factory
from tf_caps.layers.part_encoder import Pooling
from tf_caps.layers.set_transformer import Masking
from tf_caps.layers.template_decoder import Mixing, Squashing
from tf_caps.models.config import Idle
from tf_caps.models.figures import FigureConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.ops.backend import Backend

Reading = Literal["prior", "posterior"]

# A fine group has this many times as many clusters as were asked for.
_FINE = 3


@dataclass(frozen=True, kw_only=True)
class PcaeConfig(FigureConfig, OptimizerConfig):
    """The part capsule autoencoder. docs/scae-config.md explains each key."""

    steps: int = 300_000
    backend: Backend = "auto"

    canvas_margin: int = 12
    target: Literal["image", "sobel"] = "image"
    rotation: float = 0.0
    zoom: float = 0.0
    shear: float = 0.0
    shift: float = 0.0
    elastic: float = 0.0
    flip: bool = False
    contrast: float = 0.0

    encoder: str = "paper"
    pooling: Pooling = "attention"
    num_parts: int = 40
    special_features: int = 16
    part_noise: float = 2.0
    spread_parts: bool = False
    similarity: bool = False

    template_size: int = 11
    mixing: Mixing = "alpha"
    squashing: Squashing = "sigmoid"
    pixel_scale: float | None = 1.0
    template_gain: float = 1.0
    alpha_bump: float = 0.0
    predicted_templates: bool = False
    learned_background: bool = False

    image_weight: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        encoder_factory(self.encoder)
        self.require_positive("num_parts", "template_gain")
        self.require_non_negative(
            *("canvas_margin", "rotation", "zoom", "shear", "shift", "elastic", "contrast"),
            *("special_features", "part_noise", "alpha_bump", "image_weight"),
        )
        self.require(self.template_size >= 2, "template_size", "2 or more")
        if self.predicted_templates:
            self.require(self.special_features > 0, "special_features", "above 0 to predict from")
        if self.pixel_scale is not None:
            self.require_positive("pixel_scale")

    @property
    def canvas_shape(self) -> tuple[int, int, int]:
        height, width, channels = self.shape
        return height + self.canvas_margin, width + self.canvas_margin, channels

    def idle(self) -> Iterator[Idle]:
        yield from super().idle()
        if self.mixing == "temperature":
            yield Idle(("alpha_bump",), "mixing=temperature")


@dataclass(frozen=True, kw_only=True)
class ScaeConfig(PcaeConfig):
    """Both stages. docs/scae-config.md explains each key."""

    reinterpreting: ClassVar[tuple[str, ...]] = (
        *PcaeConfig.reinterpreting,
        *("num_heads", "presence_source"),
    )

    object_encoder: Literal["set_transformer", "mlp"] = "set_transformer"
    tokens: Literal["template", "embedding"] = "template"
    stop_part_gradients: bool = True
    masking: Masking = "hard"
    num_blocks: int = 3
    num_heads: int = 1
    token_width: int = 16
    code_width: int = 256
    num_codes: int | None = None

    object_layers: Literal[1, 2] = 1
    num_objects: int = 32
    num_groups: int = 5
    capsule_layers: tuple[int, ...] = (128, 32)
    capsule_hidden: int = 128
    presence: Literal["sigmoid", "softmax"] = "sigmoid"
    presence_source: Literal["capsules", "encoder"] = "capsules"
    object_noise: float = 2.0
    deformations: bool = True
    normalize_votes: bool = False
    dummy_vote: bool = True
    posterior_mass: Literal["normalized", "unnormalized"] = "normalized"

    parts_weight: float = 1.0
    deformation_weight: float = 10.0
    prior_within_weight: float = 2.0
    prior_between_weight: float = 0.35
    posterior_within_weight: float = 0.7
    posterior_between_weight: float = 0.2

    information_weight: float = 0.0
    balance: float = 1.3
    balance_by_view: bool = False
    fine_groups: int = 0
    fine_source: Literal["codes", "encoder"] = "codes"
    light_view: float = 0.3
    likelihood_stride: int = 1
    neighbors: int = 0
    mine_by: Literal["pixels", "edges", "central_edges"] = "pixels"
    mine_at: tuple[float, ...] = ()
    restart_at: tuple[float, ...] = ()
    correct_at: tuple[float, ...] = ()

    num_clusters: int = 10
    features: Reading = "prior"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive(
            *("num_heads", "token_width", "code_width", "num_objects", "capsule_hidden"),
            *("num_groups", "balance", "likelihood_stride"),
        )
        self.require_non_negative(
            *("num_blocks", "object_noise", "fine_groups", "light_view", "neighbors"),
            *(key for key in vars(self) if key.endswith("_weight")),
        )
        self.require(self.num_clusters >= 2, "num_clusters", "2 or more")
        widths = self.capsule_layers
        self.require(min(widths, default=0) > 0, "capsule_layers", "one or more widths above 0")
        for key in ("mine_at", "restart_at", "correct_at"):
            self.require(all(0 <= x < 1 for x in getattr(self, key)), key, "fractions in [0, 1)")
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

    def idle(self) -> Iterator[Idle]:
        yield from super().idle()
        unused = "num_objects" if self.presence == "softmax" else "num_groups"
        yield Idle((unused,), f"presence={self.presence}")
        if not self.information_weight:
            pairing = ("light_view", "neighbors", "mine_by", "mine_at")
            groups = ("balance", "fine_groups", "fine_source", "restart_at", "correct_at")
            yield Idle((*pairing, *groups, "balance_by_view"), "information_weight=0")
        if not self.fine_groups:
            yield Idle(("fine_source",), "fine_groups=0")
        if self.presence_source == "encoder":
            yield Idle(("fine_source",), "presence_source=encoder")
        if not self.neighbors:
            yield Idle(("mine_by", "mine_at"), "neighbors=0")
        elif not self.mine_at:
            yield Idle(("neighbors",), "mine_at=[]")
        if 0 not in self.mine_at:
            yield Idle(("mine_by",), "no 0 in mine_at")
        if self.num_groups == 1:
            yield Idle(("restart_at",), "num_groups=1")
        if self.object_encoder == "mlp":
            widths = ("token_width",) * (self.tokens == "template" and self.object_layers == 1)
            yield Idle(("masking", "num_blocks", "num_heads", *widths), "object_encoder=mlp")
        if not self.deformations:
            yield Idle(("deformation_weight",), "deformations=false")
