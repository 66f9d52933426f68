"""What is done with a finished run."""

from tf_caps.tasks.editing import edit
from tf_caps.tasks.naming import name
from tf_caps.tasks.predicting import predict
from tf_caps.tasks.scoring import evaluate, visualize

__all__ = ["edit", "evaluate", "name", "predict", "visualize"]
