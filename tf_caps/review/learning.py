"""Trains a book's reader in the background."""

import logging
import threading
from typing import Any

import numpy as np

from tf_caps.errors import UsageError
from tf_caps.models.pages import naming
from tf_caps.review.desk import Desk

logger = logging.getLogger(__name__)


class Learning:
    """The run's reader is replaced only by a whole successor, so a failure leaves it as it was."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._is_busy = desk, threading.Lock()
        self._progress, self._failure = 0.0, ""

    def start(self) -> None:
        if self._is_busy.acquire(blocking=False):
            self._progress, self._failure = 0.0, ""
            threading.Thread(target=self._learn, daemon=True).start()

    def status(self) -> dict[str, Any]:
        taught = self._desk.model.taught
        return {
            "progress": self._progress if self._is_busy.locked() else None,
            "failure": self._failure,
            "hasReader": taught is not None,
            "estimate": estimate(taught.checked) if taught and len(taught.checked) else None,
        }

    def _learn(self) -> None:
        def note(share: float) -> None:
            self._progress = share

        try:
            naming.teach(self._desk.run.load_model(), self._desk.run.path, on_step=note)
            self._desk.refresh()
        except Exception as error:  # whatever it is, the page must say it
            cause = (
                error if isinstance(error, UsageError) else getattr(error, "strerror", repr(error))
            )
            self._failure = f"Learning failed, and the text is as it was. {cause}"
            logger.warning("%s", self._failure)
        finally:
            self._is_busy.release()


def estimate(checked: np.ndarray) -> dict[str, float]:
    """For the errors and lengths [n,2] of lines: their rate, and a likely range of the book's."""
    errors, lengths = checked.T
    rate = errors.sum() / lengths.sum()
    # Errors come in bunches, but a few lines may show none by chance.
    bunching = max(np.sum((errors - rate * lengths) ** 2) / max(errors.sum(), 1), 1)
    roots = np.sqrt(errors.sum() + np.array([0, bunching])) + np.sqrt(bunching) * np.array([-1, 1])
    low, high = (np.square(roots.clip(0)) / lengths.sum()).clip(0, 1)
    return {"rate": float(rate), "low": float(low), "high": float(high), "lines": len(checked)}
