"""The recipes. `paper` is the released one; the others are ours."""

from dataclasses import fields, replace

from tf_caps.models.scae.config import PcaeConfig, ScaeConfig

# Networks and initial weights that bear a high learning rate.
_SMALL = ScaeConfig(
    ground="auto",
    optimizer="adam",
    schedule="cosine",
    canvas_margin=0,
    encoder="deep",
    pooling="dense",
    num_parts=16,
    special_features=8,
    part_noise=0.0,
    spread_parts=True,
    pixel_scale=0.5,
    template_gain=20.0,
    alpha_bump=4.0,
    tokens="embedding",
    masking="soft",
    num_blocks=1,
    token_width=32,
    num_codes=1,
    capsule_layers=(32,),
)

# Mutual information between two views takes the place of the sparsity terms.
_QUICK = replace(
    _SMALL,
    steps=1500,
    learning_rate=1.5e-3,
    rotation=20.0,
    zoom=0.2,
    shear=0.25,
    shift=0.07,
    elastic=0.06,
    contrast=0.3,
    stop_part_gradients=False,
    num_heads=4,
    code_width=64,
    capsule_hidden=24,
    presence="softmax",
    presence_source="encoder",
    object_noise=0.0,
    parts_weight=0.2,
    deformation_weight=1.0,
    prior_within_weight=0.0,
    prior_between_weight=0.0,
    posterior_within_weight=0.0,
    posterior_between_weight=0.0,
    information_weight=100.0,
    balance_by_view=True,
    fine_groups=4,
    fine_source="encoder",
    likelihood_stride=4,
    neighbors=5,
    mine_at=(0.0, 0.2, 0.4),
    restart_at=(0.1, 0.2, 0.3),
    correct_at=(0.4,),
)

# The paper's loss terms and no others, with weights and networks that suit two cores.
_PAPER_OBJECTIVE = replace(
    _SMALL,
    steps=7000,
    batch_size=64,
    learning_rate=2e-3,
    deslant=True,
    rotation=15.0,
    zoom=0.15,
    shear=0.15,
    shift=0.04,
    code_width=128,
    num_objects=20,
    capsule_hidden=32,
    prior_within_weight=10.0,
    prior_between_weight=2.0,
    posterior_within_weight=30.0,
    posterior_between_weight=40.0,
    features="posterior",
)

_PHOTOGRAPHS = replace(
    _QUICK,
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
    fine_groups=2,
    likelihood_stride=8,
    neighbors=10,
    mine_at=(0.0,),
    restart_at=(),
    correct_at=(),
)


_COMMON = {"quick": _QUICK, "cpu": replace(_QUICK, steps=7000), "paper": ScaeConfig(ground="scene")}

SCAE_PRESETS = _COMMON | {
    "paper-objective": _PAPER_OBJECTIVE,
    "photos": ScaeConfig(
        ground="scene",
        backbone="dinov2-small",
        max_side=154,
        steps=300,
        batch_size=256,
        optimizer="adam",
        learning_rate=0.05,
        schedule="cosine",
        neighbors=10,
        balance=2.0,
    ),
    "svhn": replace(
        _PHOTOGRAPHS,
        data="svhn_cropped",
        shift=0.08,
        encoder="edges",
        mine_by="central_edges",
        features="posterior",
    ),
    "cifar10": replace(
        _PHOTOGRAPHS,
        data="cifar10",
        zoom=0.25,
        shift=0.12,
        flip=True,
        contrast=0.5,
        mine_by="edges",
    ),
}


def _part_stage(config: ScaeConfig) -> PcaeConfig:
    return PcaeConfig(**{field.name: getattr(config, field.name) for field in fields(PcaeConfig)})


PCAE_PRESETS = {name: _part_stage(config) for name, config in _COMMON.items()}
