"""The recipes. `paper` is the released one; `quick` and `cpu` are extensions of ours."""

from dataclasses import fields, replace

from tf_caps.models.scae.config import PcaeConfig, ScaeConfig

_QUICK = ScaeConfig(
    steps=1500,
    optimizer="adam",
    learning_rate=1.5e-3,
    schedule="cosine",
    canvas_margin=0,
    rotation=20.0,
    zoom=0.2,
    shear=0.25,
    shift=0.07,
    encoder="deep",
    pooling="dense",
    num_parts=16,
    special_features=8,
    spread_parts=True,
    pixel_scale=0.5,
    template_gain=20.0,
    alpha_bump=4.0,
    tokens="embedding",
    stop_part_gradients=False,
    masking="soft",
    num_blocks=1,
    token_width=32,
    code_width=64,
    num_codes=1,
    capsule_layers=(32,),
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
    fine_groups=2,
    likelihood_stride=4,
    neighbors=5,
    mine_at=(0.0, 0.2, 0.4, 0.6),
    restart_at=(0.2, 0.3, 0.4),
)

SCAE_PRESETS = {"quick": _QUICK, "cpu": replace(_QUICK, steps=5000), "paper": ScaeConfig()}


def _part_stage(config: ScaeConfig) -> PcaeConfig:
    return PcaeConfig(**{field.name: getattr(config, field.name) for field in fields(PcaeConfig)})


PCAE_PRESETS = {name: _part_stage(config) for name, config in SCAE_PRESETS.items()}
