"""The recipes. `quick` is the config's defaults, `paper` the released one, and the rest ours."""

from dataclasses import fields, replace

from tf_caps.models.scae.config import PcaeConfig, ScaeConfig

_QUICK = ScaeConfig()

# The paper's loss terms and no others, with weights and networks that suit two cores.
_PAPER_OBJECTIVE = ScaeConfig(
    steps=10_000,
    batch_size=64,
    learning_rate=2e-3,
    rotation=15.0,
    zoom=0.15,
    shear=0.15,
    shift=0.04,
    elastic=0.0,
    contrast=0.0,
    part_noise=2.0,  # without it presences dwindle, and with them the parts' likelihood
    stop_part_gradients=True,
    num_heads=1,
    code_width=128,
    num_objects=None,
    capsule_hidden=32,
    presence="sigmoid",
    presence_source="capsules",
    object_noise=2.0,
    parts_weight=1.0,
    deformation_weight=10.0,
    prior_within_weight=10.0,
    prior_between_weight=2.0,
    posterior_within_weight=30.0,
    posterior_between_weight=40.0,
    deal_between=(0.25, 0.5),
    information_weight=0.0,
    fine_groups=0,
    likelihood_stride=1,
    features="posterior",
)

_PAPER = replace(
    _PAPER_OBJECTIVE,
    steps=300_000,
    batch_size=128,
    optimizer="rmsprop",
    learning_rate=3e-5,
    schedule="constant",
    ground="scene",
    deslant=False,
    canvas_margin=12,
    rotation=0.0,
    zoom=0.0,
    shear=0.0,
    shift=0.0,
    encoder="paper",
    pooling="attention",
    num_parts=40,
    special_features=16,
    spread_parts=False,
    pixel_scale=1.0,
    template_gain=1.0,
    tokens="template",
    masking="hard",
    num_blocks=3,
    token_width=16,
    code_width=256,
    num_codes=None,
    num_objects=32,
    capsule_layers=(128, 32),
    capsule_hidden=128,
    prior_within_weight=2.0,
    prior_between_weight=0.35,
    posterior_within_weight=0.7,
    posterior_between_weight=0.2,
    deal_between=(),
    features="prior",
)

_COLOUR = ScaeConfig(
    ground="scene",
    steps=1200,
    target="sobel",
    rotation=10.0,
    elastic=0.0,
    contrast=0.0,
    part_noise=2.0,
    template_size=14,
    num_heads=1,
    balance_by_view=False,
    even_out=False,
    fine_groups=2,
    likelihood_stride=8,
    neighbors=10,
    mine_at=(0.0,),
    restart_at=(),
    correct_at=(),
)

_COMMON = {"quick": _QUICK, "cpu": replace(_QUICK, steps=7000), "paper": _PAPER}

SCAE_PRESETS = _COMMON | {
    "paper-objective": _PAPER_OBJECTIVE,
    "svhn": replace(
        _COLOUR,
        data="svhn_cropped",
        shift=0.08,
        encoder="edges",
        mine_by="central_edges",
        features="posterior",
    ),
    "cifar10": replace(
        _COLOUR, data="cifar10", zoom=0.25, shift=0.12, flip=True, contrast=0.5, mine_by="edges"
    ),
}


def _part_stage(config: ScaeConfig) -> PcaeConfig:
    return PcaeConfig(**{field.name: getattr(config, field.name) for field in fields(PcaeConfig)})


PCAE_PRESETS = {name: _part_stage(config) for name, config in _COMMON.items()}
