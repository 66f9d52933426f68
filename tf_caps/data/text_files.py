"""The files that say in words what the pictures beside them show."""

import re
from collections.abc import Sequence

from tf_caps.data import listing, summary
from tf_caps.errors import UsageError


def beside(
    pictures: Sequence[str], paths: Sequence[str], suffixes: Sequence[str]
) -> dict[str, str]:
    """Each picture's file. Of several, that with the first of the `suffixes` counts.

    NAME.gt.txt belongs to NAME.png and NAME.bin.png, and NAME[3].gt.txt to NAME.tif[3].
    """
    by_name = {_key(summary.printable(path)): path for path in paths}
    found = {}
    for picture in pictures:
        file = re.sub(r"\[\d+\]$", "", picture)
        stems, page = [file], picture.removeprefix(file)
        while len(stems) < 3 and (stem := re.sub(r"\.[A-Za-z]\w*$", "", stems[-1])) not in stems:
            stems.append(stem)
        names = (_key(stem + page + suffix) for suffix in suffixes for stem in stems)
        if path := next(filter(None, map(by_name.get, names)), None):
            found[picture] = path
    return found


def decoded(path: str, content: bytes) -> str:
    try:
        if b"\0" in content:
            raise ValueError("it holds NUL, as UTF-16 does")
        return content.decode("utf-8-sig")
    except ValueError as error:
        raise UsageError(f"Cannot read {path} ({error}). Save it as UTF-8, or remove it.") from None


def _key(name: str) -> str:
    return re.sub(r"(?i)(\.gt)?\.\w+$", lambda suffix: suffix[0].lower(), listing.composed(name))
