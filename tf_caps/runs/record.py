"""config.json: all that decides what a training does."""

import dataclasses
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import keras
import tensorflow as tf

import tf_caps
from tf_caps.errors import UsageError
from tf_caps.migrations import FORMAT_VERSION, upgraded, upgraded_options
from tf_caps.models import get_family
from tf_caps.models.config import Config
from tf_caps.models.family import Family
from tf_caps.models.settings import typed_settings

SPLITS = ("test", "validation")

#: The keys of config.json that are not settings of the model.
RESERVED_KEYS = ("format_version", "model", "run", "versions")


@dataclass(frozen=True)
class Options:
    """Choices about a training that are no part of the model's config."""

    preset: str = "quick"
    split: str = "test"
    skip_unreadable: bool = False
    init: str | None = None
    #: Keras's dtype policy for the steps.
    precision: str = "float32"
    #: The run's own data is read as the first release read it, since such a run lists no split.
    format_1_data: bool = False

    def __post_init__(self) -> None:
        if self.split not in SPLITS:
            raise UsageError(f"There is no split {self.split!r}. Choose test or validation.")


@dataclass(frozen=True)
class Record:
    """The name of a model, its config and the options of its training."""

    model: str
    config: Config
    options: Options

    @property
    def family(self) -> Family[Any, Any, Any]:
        return get_family(self.model).variant(self.options.preset, vars(self.config))

    @property
    def data_has_moved(self) -> bool:
        path = Path(self.config.data)
        return path.is_absolute() and not path.exists()

    def require_data(self) -> None:
        if self.data_has_moved:
            place = self.config.data
            raise UsageError(f"The run's data is no longer at {place}. Give it with --data.")

    def to_json(self) -> str:
        table = {
            "format_version": FORMAT_VERSION,
            "model": self.model,
            **dataclasses.asdict(self.config),
            "run": dataclasses.asdict(self.options),
            "versions": _versions(),
        }
        return json.dumps(table, indent=2) + "\n"

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`, once parsed."""
        model, options = table.get("model"), table.get("run", {})
        if not ("format_version" in table and isinstance(model, str) and isinstance(options, dict)):
            raise UsageError("It was not written by tf_caps. Give a folder made by `train`.")
        settings = {key: value for key, value in table.items() if key not in RESERVED_KEYS}
        settings = upgraded(model, settings, table["format_version"])
        chosen = Options(**typed_settings(Options, upgraded_options(table)))
        model_type = get_family(model).variant(chosen.preset, settings).model_type
        config_type = model_type.config_type_of(settings)
        return cls(model, config_type(**typed_settings(config_type, settings)), chosen)


def absolute_if_path(name_or_path: str) -> str:
    """Makes a path hold in any working directory, and leaves a name as it is."""
    path = Path(name_or_path).expanduser()
    return str(path.resolve()) if name_or_path and path.exists() else name_or_path


def _versions() -> dict[str, str]:
    return {
        "tf_caps": tf_caps.__version__,
        "python": platform.python_version(),
        "tensorflow": tf.__version__,
        "keras": keras.__version__,
        **{name: metadata.version(name) for name in ("tensorflow-probability", "numpy")},
    }
