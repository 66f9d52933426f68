"""Lays out scenes in which every object is known, from which a proposer can learn."""

import numpy as np

from tf_caps.scenes.proposer import STRIDE

BATCH = 16

_MOST_OBJECTS = 7
_SIDE = 1.6  # of a scene, in views


class Stage:
    """Lays `drawings` [n,H,W,C] of `kinds` [n], of which there are `count`, so that many touch.

    If they `overlap`, most scenes hold two on top of each other.
    """

    def __init__(
        self, drawings: np.ndarray, kinds: np.ndarray, count: int, overlap: bool, seed: int
    ) -> None:
        self.drawings, self.kinds, self.count = drawings, kinds, count
        self.overlaps, self.seed, self.view = overlap, seed, np.array(drawings.shape[1:3])
        self.size = (np.ceil(_SIDE * self.view / 4) * 4).astype(int)
        inked = drawings.max(3) > 0.4
        self.reach = np.stack([inked.any(2).sum(1), inked.any(1).sum(1)], 1) / 2

    def batch(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ink [B,h,w,C] and targets [B,h/2,w/2,K]."""
        random, margin = np.random.default_rng([self.seed, int(step)]), self.view
        ink = np.zeros((BATCH, *(self.size + 2 * margin), self.drawings.shape[3]), "float32")
        targets = np.zeros((BATCH, *(self.size // STRIDE), self.count), "float32")
        y, x = (STRIDE * np.arange(side) + 0.5 for side in targets.shape[1:3])
        combine = np.add if self.overlaps else np.maximum
        for scene, target in zip(ink, targets, strict=True):
            for row, centre in self._layout(random):
                top, left = corner = np.rint(centre - (self.view - 1) / 2).astype(int) + margin
                place = scene[top : top + margin[0], left : left + margin[1]]
                combine(place, self.drawings[row], out=place)
                down, across = corner - margin + (self.view - 1) / 2
                bump = np.exp(-((y[:, None] - down) ** 2 + (x - across) ** 2) / 5)
                target[..., self.kinds[row]] = np.maximum(target[..., self.kinds[row]], bump)
        ink = ink[:, margin[0] : -margin[0], margin[1] : -margin[1]]
        grain = 1 + 0.1 * random.standard_normal((*ink.shape[:3], 1), "float32")
        return np.clip(np.minimum(ink, 1) * grain, 0, 1), targets

    def _layout(self, random: np.random.Generator) -> list[tuple[int, np.ndarray]]:
        """Rows of the drawings and their centres. Each is laid next to an earlier one."""
        rows = random.integers(len(self.kinds), size=random.integers(1, _MOST_OBJECTS + 1))
        closest, in_line = (0.7, 0.4) if self.overlaps else (0.8, 0.6)
        if self.overlaps and random.random() < 0.7:
            rows, closest, in_line = np.resize(rows[::-1], 2), 0.0, 0.0
            rows[1] = random.integers(len(self.kinds))
        laid = [(rows[0], self.size * random.uniform(0.3, 0.7, 2))]
        is_line = random.random() < in_line
        for row in rows[1:]:
            for _ in range(4):
                other, beside = laid[random.integers(len(laid))]
                angle = np.pi * (random.integers(2) if is_line else random.uniform(0, 2))
                gap = random.uniform(closest, 1.25 if closest else 0.7)
                centre = beside + gap * (self.reach[row] + self.reach[other]) * [
                    np.sin(angle),
                    np.cos(angle),
                ]
                centre[0] += is_line * random.normal(0, 0.07 * self.view[0])
                apart = (
                    np.hypot(*((centre - at) / (self.reach[row] + self.reach[each] + 1e-3)))
                    for each, at in laid
                )
                near = np.abs(centre - self.size / 2) < (self.size + self.view) / 2 - 1
                if near.all() and min(apart) >= 0.99 * closest:
                    laid.append((row, centre))
                    break
        return laid
