"""The recipes. `paper` is the released one; `quick` and `cpu` are extensions of ours."""

from dataclasses import replace

from tf_caps.models.ccae.config import CcaeConfig

_LIKELIHOOD_ALONE = CcaeConfig(
    optimizer="adam",
    schedule="cosine",
    deformation_weight=0.0,
    prior_within_weight=0.0,
    prior_between_weight=0.0,
    lone_point_weight=0.0,
)

_QUICK = replace(
    _LIKELIHOOD_ALONE,
    steps=3000,
    learning_rate=3e-3,
    clip_norm=5.0,
    num_blocks=2,
    num_heads=2,
    token_width=32,
    code_width=64,
    capsule_layers=(),
    capsule_hidden=64,
    deformations=False,
    equal_votes=True,
    presence_noise=0.0,
    center_scenes=True,
    input_gain=10.0,
    pose_gain=0.1,
    scale_gain=0.2,
    capsule_count_weight=30.0,
)

_CPU = replace(_LIKELIHOOD_ALONE, steps=1500, learning_rate=0.01, encoder="agreement", restarts=5)

PRESETS = {"quick": _QUICK, "cpu": _CPU, "paper": CcaeConfig()}
