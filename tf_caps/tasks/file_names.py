"""Names of files and folders, made from the names of inputs and of clusters."""

import functools
import hashlib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from tf_caps.replacing import numbered

# What some system forbids or drops, what hides a file or leads upwards, and our own escapes.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]\Z|%(?=[0-9A-Fa-f]{2})')
# Windows has no files of these names, whatever their suffix.
_DEVICE = re.compile(r"(?i)^(?=(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)).")
# A file's suffix, which in the name of an array's row comes before the row's number.
_SUFFIX = re.compile(r"\.\w+(?=(\[\d+\])?$)")
_MOST_BYTES = 150


def safe_name(text: str) -> str:
    """One step of a path on any system. Different texts give different steps, as in a URL."""
    name = text
    for pattern in (_UNSAFE, _DEVICE):
        name = pattern.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if len(encoded := name.encode()) > _MOST_BYTES:
        start = encoded[:_MOST_BYTES].decode(errors="ignore")
        return f"{start}~{hashlib.sha256(encoded).hexdigest()[:8]}{PurePosixPath(name).suffix[:10]}"
    return name


def original_text(step: str) -> str:
    """The inverse of `safe_name`, so that sorted folders can serve as examples."""
    return re.sub("%([0-7][0-9A-F])", lambda match: chr(int(match[1], 16)), step)


def stem_of(source: str) -> str:
    """What the name of a picture starts with, if it is made from the input called `source`."""
    return safe_name(_SUFFIX.sub("", PurePosixPath(source).name))


def for_each(sources: Iterable[str], suffix: str) -> dict[str, str]:
    """A file's name for each input. They differ even where case and accents' spelling do not."""
    untried, files, taken = functools.cache(numbered), {}, set()
    for source in dict.fromkeys(sources):
        names = untried(stem_of(source), suffix)
        files[source] = next(name for name in names if _folded(name) not in taken)
        taken.add(_folded(files[source]))
    return files


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name.casefold())
