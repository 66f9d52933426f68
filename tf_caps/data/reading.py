"""The settings that decide between two readings of a user's files."""

import codecs
from dataclasses import dataclass
from typing import Literal

Range = tuple[float, float]
ChannelAxis = Literal["auto", "first", "last"]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """docs/data.md explains each field.

    Attributes:
        pixel_range: the values of black and white in pixels that are not 8-bit.
        channel_axis: of an array with four axes.
        table_encoding: of text tables.
        image_column: the header of the column that names the images.
    """

    pixel_range: Range | None = None
    channel_axis: ChannelAxis = "auto"
    table_encoding: str = "utf-8"
    image_column: str | None = None


DEFAULT = Reading()


def is_text_encoding(name: str) -> bool:
    try:
        b"text".decode(codecs.lookup(name).name, "ignore")
    except (LookupError, ValueError):
        return False
    return True
