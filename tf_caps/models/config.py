"""The settings that every family's config starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from tf_caps.data.reading import ChannelAxis, Range, Reading, is_text_encoding
from tf_caps.errors import UsageError
from tf_caps.models.settings import (
    Count,
    must_be,
    typed_settings,
    within,
)

ImageShape = Annotated[
    tuple[int, int, int],
    must_be(
        "[height, width, 1 or 3] with sides of 2 or more",
        lambda shape: min(shape[:2]) >= 2 and shape[2] in (1, 3),
    ),
]
PixelRange = Annotated[Range, must_be("[black, white], rising", lambda pair: pair[0] < pair[1])]
Encoding = Annotated[str, must_be("an encoding, such as cp1252", is_text_encoding)]


def last_name(name_or_path: str) -> str:
    path = Path(name_or_path)
    return path.name if path.is_absolute() else name_or_path


@dataclass(frozen=True, kw_only=True)
class Config:
    """A flat, typed set of settings. The type of a key states its limits.

    Subclasses check in `__post_init__` what concerns several keys.
    """

    #: The keys that a training fills in from its data.
    from_data: ClassVar[tuple[str, ...]] = ()
    #: Keys with a value that leaves the choice to the data. A run stores what was chosen.
    left_to_data: ClassVar[tuple[tuple[str, object], ...]] = ()
    #: The keys that change what weights mean, even where their shapes stay.
    reinterpreting: ClassVar[tuple[str, ...]] = ()
    #: The keys that may hold a path, which a training makes absolute.
    paths: ClassVar[tuple[str, ...]] = ("data",)

    data: str = "mnist-5k"
    seed: Annotated[int, within(0, 2**31 - 1)] = 0
    steps: int = 1000
    batch_size: int = 128

    def __post_init__(self) -> None:
        vars(self).update(typed_settings(type(self), vars(self), strict=False))
        for key in ("steps", "batch_size"):  # subclasses declare them anew, for other defaults
            self.require(getattr(self, key) > 0, key, "above 0")

    def without_private_paths(self) -> Self:
        """With only the last name of each absolute path, for files that may be shared."""
        given = (key for key in self.paths if getattr(self, key))
        names: dict[str, Any] = {key: last_name(getattr(self, key)) for key in given}
        return replace(self, **names)

    def require(self, holds: bool, key: str, wanted: str) -> None:
        """Raises unless `holds`, saying that `key` must be `wanted`."""
        if not holds:
            raise UsageError(f"{key} is {getattr(self, key)!r}, but it must be {wanted}.")


@dataclass(frozen=True, kw_only=True)
class ReadingConfig(Config):
    """Settings of a model whose data are pictures. docs/data.md explains each key."""

    pixel_range: PixelRange | None = None
    channel_axis: ChannelAxis = "auto"
    table_encoding: Encoding = "utf-8"
    image_column: str | None = None

    @property
    def reading(self) -> Reading:
        return Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})


def with_reading(config: Config, settings: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """`config` under those `settings` that concern reading, and the rest of them."""
    keys = {field.name for field in fields(Reading)} & vars(config).keys() & settings.keys()
    own = typed_settings(type(config), {key: settings[key] for key in keys})
    return replace(config, **own), {key: settings[key] for key in settings if key not in keys}


@dataclass(frozen=True, kw_only=True)
class ImageConfig(ReadingConfig):
    """Settings of a model of images. `image_shape` (H, W, C) is taken from the data if None."""

    from_data: ClassVar[tuple[str, ...]] = ("image_shape", "pixel_range")

    image_shape: ImageShape | None = None
    max_side: Count = 32

    @property
    def shape(self) -> tuple[int, int, int]:
        """`image_shape`, once it is known."""
        if self.image_shape is None:
            raise UsageError("A model needs image_shape in its config, such as (28, 28, 1).")
        return self.image_shape
