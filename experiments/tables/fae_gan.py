"""The settings of each method that docs/fae-gan.md compares."""

from typing import Any

ROWS: dict[str, dict[str, Any]] = {
    "fae_gan": {},
    "plain_skips": {"skips": "plain"},
    "attgan": {"method": "attgan"},
    "stargan": {"method": "stargan"},
    # With batches of 8, its discriminator's batch norm leaves it drawing noise.
    "icgan": {"method": "icgan", "batch_size": 32, "learning_rate": 4e-4},
    "fader": {"method": "fader"},
    "no_skips": {"skips": "none"},
    "batch_norm": {"decoder_norm": "batch"},
    "whole_face": {"local": False, "attention_width": 16, "intensity": 1.5},
}
