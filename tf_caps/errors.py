"""The errors that the command line reports without a traceback."""

__all__ = ["TrainingError", "UsageError"]


class UsageError(ValueError):
    """A mistake that the user can mend. The message gives the cause and the fix."""


class TrainingError(RuntimeError):
    """Training had to stop. The message says why, and what was kept."""
