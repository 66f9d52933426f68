"""Checkpoints: the whole state of a training, in one .npz file each."""

import io
import logging
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tf_caps.errors import TrainingError
from tf_caps.layers.names import named_optimizers, named_variables
from tf_caps.migrations import format_1_weights
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.family import Curriculum
from tf_caps.replacing import write_atomically

KEPT = 3

logger = logging.getLogger(__name__)

Variables = Mapping[str, Any]


def training_variables(model: ConfiguredModel[Any], curriculum: Curriculum) -> Variables:
    """Every variable that a training changes. The data position follows from the step."""
    variables = {f"model.{name}": variable for name, variable in named_variables(model).items()}
    variables |= named_optimizers(model, model.all_optimizers())
    return variables | {f"curriculum.{name}": v for name, v in curriculum.state.items()}


@dataclass(frozen=True)
class Checkpoint:
    """The state after `step` updates, before any milestone at that step has acted."""

    step: int
    seconds: float
    values: Mapping[str, np.ndarray]

    @classmethod
    def capture(cls, variables: Variables, step: int = 0, seconds: float = 0.0) -> Self:
        return cls(step, seconds, {name: np.asarray(v.numpy()) for name, v in variables.items()})

    def restore(self, variables: Variables) -> None:
        for name, variable in variables.items():
            variable.assign(self.values[name])

    def fits(self, variables: Variables) -> bool:
        """It may also hold the random state of a layer that an older release built in vain."""
        kept = (name for name in self.values if name in variables or "seed_generator" not in name)
        shapes = {name: self.values[name].shape for name in kept}
        return shapes == {name: tuple(variable.shape) for name, variable in variables.items()}

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        # Before NumPy 2.2, savez would store `allow_pickle` as one more array.
        np.savez(buffer, step=self.step, seconds=self.seconds, **self.values)  # type: ignore[arg-type]
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises if `content` is damaged: the archive has a checksum for every array."""
        if zipfile.ZipFile(io.BytesIO(content)).testzip() is not None:
            raise zipfile.BadZipFile("wrong checksum")
        values = dict(np.load(io.BytesIO(content), allow_pickle=False))
        return cls(int(values.pop("step")), float(values.pop("seconds")), values)


class Checkpoints:
    """The folder of a run's checkpoints, which keeps the newest few."""

    def __init__(self, folder: Path, variables: Variables) -> None:
        self._folder = folder
        self._variables = variables

    @property
    def newest_step(self) -> int | None:
        return max(self._files(), default=None)

    def save(self, step: int, seconds: float) -> None:
        checkpoint = Checkpoint.capture(self._variables, step, seconds)
        for name, value in checkpoint.values.items():
            # A finite loss can have a gradient that is not, which only the next loss would show.
            if name.startswith(("model", "optimizer")) and not np.isfinite(value).all():
                raise TrainingError(f"The variable {name} is not finite after step {step}.")
        write_atomically(self._folder / f"step-{step:08d}.npz", checkpoint.to_bytes())
        for _, file in sorted(self._files().items())[:-KEPT]:
            file.unlink()

    def last_good(self) -> Checkpoint | None:
        """The newest checkpoint that can be read. Newer ones are renamed to *.damaged."""
        for _, file in sorted(self._files().items(), reverse=True):
            content = file.read_bytes()
            try:
                checkpoint = Checkpoint.from_bytes(content)
            except Exception:  # zipfile and NumPy raise many kinds, by where the damage lies
                logger.warning("%s is damaged, so it is passed over.", file)
                file.replace(file.with_suffix(".damaged"))
            else:
                values = format_1_weights.checkpoint_values(checkpoint.values, self._variables)
                return replace(checkpoint, values=values)
        return None

    def _files(self) -> dict[int, Path]:
        matches = (re.fullmatch(r"step-(\d+)\.npz", f.name) for f in self._folder.glob("*.npz"))
        return {int(match[1]): self._folder / match[0] for match in matches if match}
