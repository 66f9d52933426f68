"""Learns what a colour lies on, such as hair or skin, from faces in which nobody has marked it."""

import numpy as np
from skimage.filters import threshold_otsu

_CORE = 0.88  # the quantile of a first guess above which a patch is surely the thing
_GREY, _COLOUR = 0.12, 0.04  # the deviations within which the roots of two colours are alike
_CHANCE = 0.02  # the likeness of any two colours


def probes(tokens: np.ndarray, colours: np.ndarray, tone: np.ndarray) -> np.ndarray:
    """Slopes and an offset [W+1,C], by which a patch scores 1 on the thing and 0 elsewhere.

    Patches have `tokens` [n,P,W] and `colours` [n,P,3], and `tone` [P,C] is where each thing
    usually is. That finds its core in each face. The rest of it is whatever has the colour of its
    own face's core more often than that of another's. A dark wall may do so by chance, but a linear
    function of the tokens learns only what holds for all faces.
    """
    mean = tokens.mean((0, 1))
    rows = (tokens - mean).reshape(-1, len(mean))
    covariance = rows.T @ rows / len(rows)

    def fitted(targets: np.ndarray, ridge: float) -> np.ndarray:
        moments = rows.T @ targets.ravel() / len(rows)
        return np.linalg.solve(covariance + ridge * np.eye(len(mean), dtype="float32"), moments)

    found = []
    for usual in tone.T:
        guess = (rows @ fitted(np.tile(usual, len(tokens)), 3)).reshape(len(tokens), -1)
        core = (guess - np.quantile(guess, _CORE)).clip(0) ** 2 + 1e-9
        slopes = fitted(_evidence(colours, core), 1)
        scores = rows @ slopes
        is_on = scores > threshold_otsu(scores)
        off, on = (np.mean(scores[~is_on]), np.mean(scores[is_on])) if is_on.any() else (0, 1)
        found.append(np.append(slopes, -off - mean @ slopes) / (on - off))
    return np.transpose(found)


def _evidence(colours: np.ndarray, core: np.ndarray) -> np.ndarray:
    """[n,P]: the log odds that a patch has the colour of its own face's `core`."""
    own = _traits(np.einsum("np,npc->nc", core / core.sum(1, keepdims=True), colours))
    evidence = []
    for face, patches in enumerate(_traits(colours)):
        likeness = np.exp(-0.5 * np.square(patches[:, None] - own).sum(2)) + _CHANCE
        evidence.append(np.log(likeness[:, face] / likeness.mean(1)))
    return np.array(evidence, "float32")


def _traits(colours: np.ndarray) -> np.ndarray:
    roots = np.sqrt(colours)
    grey = roots.mean(-1, keepdims=True)
    return np.concatenate([grey / _GREY, (roots - grey) / _COLOUR], -1)
