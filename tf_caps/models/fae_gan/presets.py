"""The recipes that `--preset` names."""

from dataclasses import replace

from tf_caps.models.fae_gan.config import EditorConfig

_PAPER = EditorConfig()

_CPU = replace(
    _PAPER,
    image_size=64,
    flip=True,
    width=16,
    decoder_width=16,
    critic_width=16,
    max_width=128,
    attention_width=16,
    critic_norm="none",
    steps=10_000,
    batch_size=16,
    learning_rate=1e-3,
    fine_tune_share=0.2,
    critic_steps=1,
    simultaneous=True,
    conditioning="difference",
    warm_up_share=0.1,
    reconstruction_share=0.25,
    penalty_share=0.25,
    judge_width=8,
    judge_steps=1200,
    judge_learning_rate=3e-3,
)

PRESETS = {
    "quick": replace(_CPU, image_size=32, steps=2500, judge_steps=600),
    "cpu": _CPU,
    "paper": _PAPER,
}
