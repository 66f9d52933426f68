"""Text as it is typed, and as its signs stand on the page."""

import collections
import re
import unicodedata
from collections.abc import Sequence

# Marks of direction and of breaks. No type was cast for them.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def tidied(text: str) -> str:
    """Without what cannot be seen, and with single spaces. No letter is changed."""
    return " ".join(_INVISIBLE.sub("", text).split())


def signs(text: str) -> list[str]:
    """Each character with the accents that follow it."""
    found: list[str] = []
    for character in text:
        if found and found[-1] != " " and unicodedata.category(character).startswith("M"):
            found[-1] += character
        else:
            found.append(character)
    return found


def spelt_alike(texts: Sequence[str]) -> list[str]:
    """Unicode can write é as one character or as two. Each sign gets its commonest spelling."""
    every = collections.Counter(sign for text in texts for sign in signs(text))
    usual = {unicodedata.normalize("NFC", sign): sign for sign, _ in every.most_common()[::-1]}
    return ["".join(usual[unicodedata.normalize("NFC", s)] for s in signs(text)) for text in texts]
