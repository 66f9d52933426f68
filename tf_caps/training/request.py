"""What a user asks of a training, and the record that follows from it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tf_caps.errors import UsageError
from tf_caps.models import MODEL_NAMES, get_family
from tf_caps.models.config import Config
from tf_caps.models.settings import typed_settings
from tf_caps.runs import locations
from tf_caps.runs.record import Options, Record, absolute_if_path
from tf_caps.runs.run import CHECKPOINTS, CONFIG, MODEL, Run, latest_default_folder
from tf_caps.runs.settings import read_settings


@dataclass(frozen=True)
class Request:
    """Only what the user gave: `options` holds some of the fields of `Options`."""

    model: str | None
    config_file: Path | None
    settings: Mapping[str, Any]
    options: Mapping[str, Any]

    def new_record(self) -> Record:
        """The preset, overridden by the config file, overridden by the settings."""
        model = self._required_model()
        options = Options(**self.options)
        presets = get_family(model).variant(options.preset, self._given).presets
        if options.preset not in presets:
            raise UsageError(
                f"{model} has no preset {options.preset!r}. Choose one of: {', '.join(presets)}."
            )
        preset = presets[options.preset]
        return Record(model, replace(preset, **self._typed_settings(preset)), options)

    def run_to_resume(self, path: Path | None) -> Run:
        """Opens the run in `path`, provided that nothing in the request contradicts it."""
        path = path or latest_default_folder(self._required_model())
        if not (path / CONFIG).is_file():
            raise UsageError(f"{path} holds no run to resume. Check --run-dir, or drop --resume.")
        run = Run.open(path)
        if (path / MODEL).is_file() and not (run.is_complete or (path / CHECKPOINTS).is_dir()):
            raise UsageError(
                f"{path} is trained and has no checkpoints, so resuming would overwrite its model. "
                f"Draw its report with `visualize`, or train it further with --init={path}."
            )
        record = run.record
        options = dict(self.options)
        # A file may have become unreadable since the run began.
        if options.pop("skip_unreadable", False):
            record = replace(record, options=replace(record.options, skip_unreadable=True))

        settings = self._typed_settings(record.config)
        if record.data_has_moved and "data" in settings:
            record = replace(record, config=replace(record.config, data=settings["data"]))
        elif not run.is_complete:
            record.require_data()

        _refuse_changes(path, {"model": self.model or record.model}, {"model": record.model})
        _refuse_changes(path, options, asdict(record.options))
        chosen = dict(item for item in settings.items() if item not in record.config.left_to_data)
        _refuse_changes(path, chosen, asdict(record.config))
        return Run(path, record)

    @cached_property
    def _given(self) -> dict[str, Any]:
        """The config file's settings, overridden by the others."""
        table = read_settings(self.config_file) if self.config_file else {}
        if self.config_file and "format_version" in table:  # the config.json of another run
            # Keys that its release lacked must not come from today's presets.
            config = Record.from_table(locations.found(table, self.config_file.parent)).config
            table = asdict(config)
            if "data" in self.settings:
                table = {key: table[key] for key in table if key not in config.from_data}
        return table | dict(self.settings)

    def _required_model(self) -> str:
        if self.model is None:
            raise UsageError(f"Say which model to train with --model: {', '.join(MODEL_NAMES)}.")
        return self.model

    def _typed_settings(self, like: Config) -> dict[str, Any]:
        settings = typed_settings(type(like), self._given)
        paths = {key: absolute_if_path(settings[key]) for key in like.paths if settings.get(key)}
        return settings | paths


def _refuse_changes(path: Path, asked: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    for key, value in asked.items():
        if value != stored[key]:
            raise UsageError(
                f"{path} was started with {key}={stored[key]!r} and cannot resume with {value!r}. "
                f"Drop that setting, or start a new run (--init={path} reuses finished weights)."
            )
