"""Trains SCAE with a Sonnet module as its part encoder, then reloads and exports it.

python examples/sonnet_encoder.py runs/sonnet
"""

import argparse
from pathlib import Path
from typing import Any

import sonnet as snt
import tensorflow as tf

import tf_caps
from tf_caps.layers import register_encoder
from tf_caps.layers.sonnet import SonnetLayer, register_module
from tf_caps.serving import export
from tf_caps.training import train


class ConvNet(snt.Module):
    """Images [B,H,W,C] to features [B,256]."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = [
            snt.Conv2D(32, 5, stride=2, with_bias=False),
            snt.Conv2D(64, 3, stride=2, with_bias=False),
            snt.Sequential([snt.Flatten(), snt.Linear(256, with_bias=False)]),
        ]
        self.norms = [snt.BatchNorm(True, True, decay_rate=0.9) for _ in self.stages]

    def __call__(self, maps: tf.Tensor, is_training: bool) -> tf.Tensor:
        for stage, norm in zip(self.stages, self.norms, strict=True):
            maps = tf.nn.relu(norm(stage(maps), is_training))
        return maps


# A run stores these names and no code, so a program that loads it needs these two lines as well.
register_module("convnet", ConvNet)
register_encoder("sonnet-convnet", lambda: SonnetLayer("convnet"))


def main(run_dir: Path, **settings: Any) -> Path:
    """Trains into `run_dir` with any further config keys, and returns the SavedModel's folder."""
    train("scae", {"encoder": "sonnet-convnet"} | settings, run_dir=run_dir)
    model = tf_caps.load(run_dir)
    saved_model = export(run_dir, run_dir / "serving")
    print(f"Reloaded {model.count_params():,} weights and exported them to {saved_model}")
    return saved_model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run_dir", type=Path)
    main(parser.parse_args().run_dir)
