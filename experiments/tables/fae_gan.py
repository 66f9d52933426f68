"""The settings of each method that docs/fae-gan-results.md compares."""

from typing import Any

ROWS: dict[str, dict[str, Any]] = {
    "fae_gan": {"skips": "attention"},
    "plain_skips": {"skips": "plain"},
    "attgan": {"method": "attgan"},
    "stargan": {"method": "stargan"},
    "icgan": {"method": "icgan"},
    "fader": {"method": "fader"},
    "no_skips": {"skips": "none"},
    "batch_norm": {"decoder_norm": "batch"},
}
