"""The run folder and its config.json."""

from tf_caps.runs.run import Run

__all__ = ["Run"]
