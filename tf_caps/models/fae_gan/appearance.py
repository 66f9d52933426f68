"""Scores of what a person sees in an edit: where it falls, the tone of the skin, and realism.

The regions here are fixed ellipses around the mean landmarks of CelebA's alignment. They owe
nothing to the regions that an editor finds for itself.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tf_caps.data.tables.labels import key
from tf_caps.models.fae_gan.ellipses import ellipse

_EYES, _BROWS = (89, 91, 48, 19), (89, 81, 42, 12)
_MOUTH, _UPPER_LIP, _JAW = (89, 137, 31, 21), (89, 128, 29, 15), (89, 142, 46, 34)
_FOREHEAD, _FACE = (89, 62, 44, 32), (89, 110, 38, 52)
_CHEEKS = ((65, 114, 7, 7), (113, 114, 7, 7))
_INSIDE = {
    "eyeglasses": _EYES,
    "bushyeyebrows": _BROWS,
    "mouthslightlyopen": _MOUTH,
    "smiling": _MOUTH,
    "mustache": _UPPER_LIP,
    "nobeard": _JAW,
    "bangs": _FOREHEAD,
}
HAIR_COLOURS = ("blackhair", "blondhair", "brownhair", "grayhair")

_FOLDS = 4


def regions(names: Sequence[str], side: int) -> np.ndarray:
    """float32 [C,S,S] of 0 and 1, or NaN for an attribute that has no one place."""

    def region(name: str) -> np.ndarray:
        if name in (*HAIR_COLOURS, "bald"):
            return 1 - ellipse(_FACE, side)
        return ellipse(_INSIDE[name], side) if name in _INSIDE else np.full((side, side), np.nan)

    return np.array([region(key(name)) for name in names], "float32")


def cheeks(side: int) -> np.ndarray:
    """float32 [S,S], with a sum of 1."""
    both = sum(ellipse(each, side) for each in _CHEEKS)
    return both / np.sum(both)


def realism(real: np.ndarray, edited: np.ndarray, faces: Sequence[np.ndarray]) -> float:
    """Twice the error of a linear classifier that tells features [n,F] of real faces from edits.

    It is 1 if they cannot be told apart, and 0 if they always can. `faces` numbers the face behind
    each row of the two, so that none is both learned from and tested.
    """
    groups, is_edit = np.concatenate(faces), np.arange(len(real) + len(edited)) >= len(real)
    if min(len(np.unique(each)) for each in faces) < 5 * _FOLDS:
        return np.nan
    classifier = make_pipeline(
        StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced", max_iter=300)
    )
    accuracy = cross_val_score(
        classifier,
        np.vstack([real, edited]),
        is_edit,
        groups=groups,
        cv=GroupKFold(_FOLDS),
        scoring="balanced_accuracy",
    )
    return float(min(2 * (1 - accuracy.mean()), 1))
