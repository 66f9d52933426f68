"""The errors that the command line reports without a traceback."""

__all__ = ["TrainingError", "UsageError"]


class UsageError(ValueError):
    """A mistake that the user can mend. The message gives the cause and the fix."""

    # Otherwise AutoGraph turns it into a StagingError inside a user's tf.function.
    ag_pass_through = True


class TrainingError(RuntimeError):
    """Training had to stop. The message says why, and what was kept."""
