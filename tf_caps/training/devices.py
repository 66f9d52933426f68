"""The devices and processes that share a training."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.errors import TrainingError, UsageError

_LOST_PEER_ERRORS = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.UnavailableError,
)


class Devices:
    """A `tf.distribute` strategy, given as such or by name, and what the loop needs of it."""

    def __init__(self, strategy: str | tf.distribute.Strategy) -> None:
        self.strategy = _named_strategy(strategy) if isinstance(strategy, str) else strategy
        self.replicas: int = self.strategy.num_replicas_in_sync
        self._has_peers = isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy)
        self.is_chief: bool = not self._has_peers or self.strategy.extended.should_checkpoint

    def require_equal_shares(self, batch_size: int) -> None:
        if remainder := batch_size % self.replicas:
            raise UsageError(
                f"batch_size is {batch_size}, which {self.replicas} replicas cannot share equally. "
                f"Use --set batch_size={batch_size - remainder + self.replicas}."
            )

    def split(self, batch: Any) -> Any:
        """Gives each replica its contiguous slice of a global batch."""
        if self.replicas == 1:
            return batch

        def share(context: tf.distribute.experimental.ValueContext) -> Any:
            index = context.replica_id_in_sync_group
            return tf.nest.map_structure(lambda x: tf.split(x, self.replicas)[index], batch)

        return self.strategy.experimental_distribute_values_from_function(share)

    def from_chief(self, content: bytes = b"") -> bytes:
        """Returns the chief's `content` on every worker, once all of them have called this."""
        if not self._has_peers:
            return content
        size = int(self._broadcast(np.array([len(content)], np.int64))[0])
        words = np.frombuffer(content.ljust(size + 8 - size % 8, b"\0"), np.int64)
        return self._broadcast(words).tobytes()[:size]

    @contextlib.contextmanager
    def watching_peers(self) -> Iterator[None]:
        """Reports the loss of another worker as such."""
        try:
            yield
        except _LOST_PEER_ERRORS as error:
            if not self._has_peers:
                raise
            raise TrainingError(
                "Another worker has stopped. See why, then start all of them again with --resume."
            ) from error

    def _broadcast(self, words: np.ndarray) -> np.ndarray:
        # A sum to which only the first replica, which is the chief's, adds anything.
        values = self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(words * (context.replica_id_in_sync_group == 0))
        )
        return self.strategy.reduce("SUM", values, axis=None).numpy()


def _named_strategy(name: str) -> tf.distribute.Strategy:
    return tf.distribute.get_strategy() if name == "single" else _shared_strategy(name)


@cache  # a second one would reuse the first one's keys for its all-reduces, and fail
def _shared_strategy(name: str) -> tf.distribute.Strategy:
    if name == "mirrored":
        kind = "GPU" if tf.config.list_logical_devices("GPU") else "CPU"
        return tf.distribute.MirroredStrategy(tf.config.list_logical_devices(kind))
    if name == "multi_worker":
        _require_tf_config()
        return tf.distribute.MultiWorkerMirroredStrategy()
    raise UsageError(f"There is no strategy {name!r}. Choose single, mirrored or multi_worker.")


def _require_tf_config() -> None:
    """Without a cluster, TensorFlow would quietly train on this process alone."""
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        cluster, task = config["cluster"], config["task"]
        valid = set(cluster) <= {"chief", "worker"} and task["index"] >= 0
        valid = valid and ":" in cluster[task["type"]][task["index"]]
    except (LookupError, TypeError, ValueError):
        valid = False
    if not valid:
        raise UsageError(
            "multi_worker needs TF_CONFIG to list the workers and say which one this is, as in\n"
            '{"cluster": {"worker": ["HOST:PORT", "HOST:PORT"]}, '
            '"task": {"type": "worker", "index": 0}}'
        )


def describe_hardware(replicas: int) -> str:
    """Words for where a training runs, and why if a GPU is there and not used."""
    gpus = tf.config.get_visible_devices("GPU")
    if gpus:
        names = (
            tf.config.experimental.get_device_details(gpu).get("device_name", "GPU") for gpu in gpus
        )
        used = list(names)[:replicas]
        return " and ".join(used) + " (--strategy=mirrored would use every GPU)" * (
            len(gpus) > replicas
        )
    if not shutil.which("nvidia-smi"):
        return "the CPU"
    if tf.config.list_physical_devices("GPU") or os.environ.get("CUDA_VISIBLE_DEVICES") in (
        "",
        "-1",
    ):
        why = "it was hidden, as CUDA_VISIBLE_DEVICES does"
    elif not tf.test.is_built_with_cuda():
        why = "this build of TensorFlow has no CUDA"
    else:
        why = "TensorFlow cannot load CUDA; run pip install 'tf-caps[gpu]' and check the driver"
    return f"the CPU (the NVIDIA GPU is not used, since {why})"
