"""A ridge regression that finds, for each label, which parts of a face tell of it.

Features are [n,G,W], for G parts, centred and with a squared length of about 1.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from tf_caps.models.mlcr.pseudo_labels import label_shares, thresholds_by_share

_RIDGE = 2.4
_FOCUS = 3  # the power to which a part's evidence is raised
_PROBES, _FOLDS = 16, 3
_STEEPNESS = 3.0  # the logit of a guess whose answer is one deviation above its threshold


def regress(features: np.ndarray, wanted: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The slopes [G*W,C] that give the centred targets `wanted` [n,C], where those are known.

    A first fit treats all parts alike. The second trusts each by how much more the first made of
    it than of noise: an earring is then read at the ears, and not from chance likenesses elsewhere.
    """
    rows = is_known.any(1)
    features, wanted, is_known = features[rows], wanted[rows], is_known[rows]
    count, parts, width = features.shape
    flat, noise = (
        features.reshape(count, -1),
        np.random.default_rng(0).normal(size=(count, _PROBES)),
    )
    is_asked = np.hstack([is_known, np.ones_like(noise, bool)])
    first = _ridge(flat, np.hstack([wanted, noise]), is_asked, np.ones(1))
    used = np.square(first).reshape(parts, width, -1).mean(1, dtype=float) + 1e-20
    trust = (used[:, :-_PROBES] / used[:, -_PROBES:].mean(1, keepdims=True)) ** _FOCUS
    return _ridge(flat, wanted, is_known, (trust / trust.mean(0)).repeat(width, 0))


def held_out(features: np.ndarray, wanted: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """[n,C]: each face's answers by a regression that was not shown it."""
    is_left_out = np.arange(len(wanted))[:, None, None] % _FOLDS == np.arange(_FOLDS)[:, None]
    is_shown = (is_known[:, None] & ~is_left_out).reshape(len(wanted), -1)
    slopes = regress(features, np.tile(wanted, _FOLDS), is_shown)
    answers = features.reshape(len(wanted), -1) @ slopes
    return np.sum(answers.reshape(len(wanted), _FOLDS, -1) * is_left_out, 1)


def corrected_shares(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[C]: how common each label is among all faces, from held-out `answers` [n,C] for them.

    A few labelled faces have more or less of it than the rest, by chance, and the answers show by
    how much. This is prediction-powered inference (Angelopoulos et al., 2023).
    """
    shares, is_known = label_shares(labels), labels >= 0
    scores = (answers - thresholds_by_share(answers, shares)) / (answers.std(0) + 1e-9)
    guesses = expit(_STEEPNESS * scores)
    known = np.ma.array(guesses, mask=~is_known)
    slopes = (known.anom(0) * (labels - shares)).mean(0) / (known.var(0) + 1e-9)
    correction = (slopes * (guesses.mean(0) - known.mean(0))).filled(0)
    reach = np.minimum(shares, 1 - shares) / 2
    return shares + correction.clip(-reach, reach)


def _ridge(
    flat: np.ndarray, wanted: np.ndarray, is_known: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """By conjugate gradients, since each label has a kernel of its own, too large to form."""
    prior = variances.astype("float32")

    def slopes(duals: np.ndarray) -> np.ndarray:
        return prior * (flat.T @ (is_known * duals.reshape(wanted.shape)))

    def product(duals: np.ndarray) -> np.ndarray:
        return (is_known * (flat @ slopes(duals))).ravel() + _RIDGE * duals

    system = LinearOperator((wanted.size, wanted.size), product, dtype="float32")
    return slopes(cg(system, np.float32(is_known * wanted).ravel(), rtol=0.01)[0])
