"""Characters that a keyboard lacks."""

import collections
import functools
import unicodedata

from tf_caps.documents.letters import signs

_MOST = 60


def found(name: str, used: str) -> list[dict[str, str]]:
    """Those whose Unicode name holds every word of `name`, or else those in the text `used`."""
    if words := name.upper().replace("-", " ").split():
        hits = [each for each, own in _names().items() if all(word in own for word in words)]
        # Whole words first, since an S is in most names.
        hits.sort(key=lambda x: (len(set(words) - set(_names()[x].split())), len(_names()[x])))
    else:
        counts = collections.Counter(sign for sign in signs(used) if not sign.isascii())
        hits = [sign for sign, _ in counts.most_common()]
    return [{"text": each, "name": _name(each)} for each in hits[:_MOST]]


def _name(sign: str) -> str:
    return " + ".join(unicodedata.name(each, f"U+{ord(each):04X}").lower() for each in sign)


@functools.cache
def _names() -> dict[str, str]:
    every = ((chr(code), unicodedata.name(chr(code), "")) for code in range(0x21, 0x20000))
    return {each: name.replace("-", " ") for each, name in every if name and each.isprintable()}
