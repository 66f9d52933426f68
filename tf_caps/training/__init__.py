"""The one training loop, and the run folders that it fills."""

from tf_caps.training.editing import edit
from tf_caps.training.interrupts import Interrupted
from tf_caps.training.results import evaluate, predict, visualize
from tf_caps.training.run import Run
from tf_caps.training.trainer import train

__all__ = ["Interrupted", "Run", "edit", "evaluate", "predict", "train", "visualize"]
