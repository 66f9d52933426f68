"""The one training loop, with its strategies, checkpoints and history."""

from tf_caps.training.interrupts import Interrupted
from tf_caps.training.trainer import train

__all__ = ["Interrupted", "train"]
