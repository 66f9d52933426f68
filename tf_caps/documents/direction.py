"""Scripts that run from right to left.

A line is *swept* in its script's direction. A number or a quotation in the other direction is then
met backwards. This turns those runs round, in stock ops, since an export must do so too.
"""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow as tf

_LEFTWARD, _RIGHTWARD, _DIGITS = ("R", "AL"), ("L",), ("EN", "AN")
_ALONG, _NEUTRAL, _AGAINST = 1, 0, -1


def runs_right_to_left(texts: Iterable[str]) -> bool:
    classes = [unicodedata.bidirectional(each) for text in texts for each in text]
    return sum(map(classes.count, _LEFTWARD)) > sum(map(classes.count, _RIGHTWARD))


def directions(characters: Sequence[str], right_to_left: bool) -> np.ndarray:
    """[n]: 1 for one that goes along with the sweep, -1 for one that goes against it, or 0."""
    along, against = (_LEFTWARD, _RIGHTWARD + _DIGITS) if right_to_left else (_RIGHTWARD, _LEFTWARD)
    classes = [unicodedata.bidirectional(each) if each else "" for each in characters]
    return np.isin(classes, along).astype("int32") - np.isin(classes, against)


def turning(ways: tf.Tensor) -> tf.Tensor:
    """[n]: the order that takes characters of these `directions` from typed to swept, or back."""
    places = tf.range(tf.size(ways))

    def nearest(is_wanted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The last wanted place up to each, or -1, and the first from each on, or n."""
        before = tf.where(is_wanted & (places <= places[:, None]), places, -1)
        after = tf.where(is_wanted & (places >= places[:, None]), places, tf.size(ways))
        return tf.reduce_max(before, 1), tf.reduce_min(after, 1)

    padded = tf.pad(ways, [[1, 1]], constant_values=_ALONG)
    before, after = (tf.gather(padded, each + 1) for each in nearest(ways != _NEUTRAL))
    is_turned = (before == _AGAINST) & (after == _AGAINST)
    return tf.where(is_turned, tf.add(*nearest(~is_turned)) - places, places)


def turned(text: str, right_to_left: bool) -> list[int]:
    """As `turning`, for the characters of a `text`."""
    ways = directions(text, right_to_left)
    if _AGAINST not in ways:
        return list(range(len(text)))
    return turning(tf.constant(ways)).numpy().tolist()


def swept(text: str, right_to_left: bool) -> str:
    """It is its own inverse."""
    return "".join(text[place] for place in turned(text, right_to_left))
