"""Sets of points: synthetic squares and triangles, or a user's own."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tf_caps.data import holdout, summary
from tf_caps.data.images import npz
from tf_caps.data.images.parts import digests_of
from tf_caps.data.split import DataSet
from tf_caps.errors import UsageError

SYNTHETIC = "constellations"
MAX_POINTS = 64  # in one scene

_SQUARE = [(1, 1), (1, 3), (3, 1), (3, 3)]
_TRIANGLE = [(1, 2), (3, 1), (3, 3)]
_CORNERS = np.array([*_SQUARE, *_SQUARE, *_TRIANGLE]) @ [1, 1j]
_SHAPE_OF_CORNER = np.repeat([0, 1, 2], [4, 4, 3])
_LOW, _HIGH = -11, 28  # the coordinates that become -1 and 1
_HELD_OUT_SCENES = 10_000


@dataclass(frozen=True)
class PointSets:
    """Sets of points, padded to one size."""

    points: np.ndarray  # float32 [n,P,2]
    presence: np.ndarray  # float32 [n,P], 0 or 1
    labels: np.ndarray | None = None  # [n,P], the object that each point belongs to

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, rows: np.ndarray | slice) -> Self:
        labels = None if self.labels is None else self.labels[rows]
        return type(self)(self.points[rows], self.presence[rows], labels)

    @property
    def digests(self) -> np.ndarray:
        return digests_of(points.tobytes() for points in self.points)

    def joined(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        parts: list[Any] = [
            own if own is None else np.concatenate([own, more]) for own, more in pairs
        ]
        return type(self)(*parts)

    def inputs(self) -> dict[str, np.ndarray]:
        """What a model may see."""
        return {"points": self.points, "presence": self.presence}


@dataclass(frozen=True)
class PointData(DataSet[PointSets]):
    """Three disjoint splits. `train` is None if training scenes are drawn afresh every time."""

    train: PointSets | None
    validation: PointSets
    test: PointSets

    def sample(self, count: int, random: np.random.Generator) -> PointSets:
        """Training scenes, without their labels."""
        if self.train is None:
            scenes = draw_constellations(count, random)
        else:
            scenes = self.train.subset(random.integers(len(self.train), size=count))
        return replace(scenes, labels=None)


def draw_constellations(count: int, random: np.random.Generator) -> PointSets:
    """The scenes of Kosiorek et al. (2019): 11 shuffled points, nearly all within [-1, 1].

    Two squares (labels 0 and 1) and a triangle (2) are each turned, scaled and shifted at random,
    and present half the time.
    """
    angle = random.uniform(-np.pi / 2, np.pi / 2, (count, 3))
    scale = random.uniform(1, 4, (count, 3))
    shift = random.uniform(0, 24, (count, 3, 2)) @ [1, 1j] / scale
    is_present = random.random((count, 3)) < 0.5
    corners = random.permuted(np.tile(np.arange(len(_CORNERS)), (count, 1)), axis=1)
    labels = _SHAPE_OF_CORNER[corners]
    own = np.arange(count)[:, None], labels
    places = _CORNERS[corners] * (scale * np.exp(1j * angle))[own] + shift[own]
    points = 2 * (np.stack([places.real, places.imag], -1) - _LOW) / (_HIGH - _LOW) - 1
    return PointSets(points.astype(np.float32), is_present[own].astype(np.float32), labels)


def load_points(source: str) -> PointData:
    """The splits of `constellations`, or of the .npz at `source`. They never change."""
    if source == SYNTHETIC:
        # A spawn key gives streams that no training seed can reach.
        validation, test = (
            draw_constellations(_HELD_OUT_SCENES, random)
            for random in np.random.default_rng(0).spawn(2)
        )
        return PointData(source, None, validation, test)
    scenes = read_points(source)
    given = {"train": scenes.subset(np.flatnonzero(scenes.presence.any(1)))}
    empty = len(scenes) - len(given["train"])
    splits = holdout.complete(source, given)
    left_out = [f"{empty:,} scene(s) with no point"] * bool(empty)
    summary.announce(holdout.in_words("scenes", source, splits, given), left_out)
    return PointData(source, splits["train"], splits["validation"], splits["test"])


def read_points(source: str) -> PointSets:
    """Reads `points` [n,P,2] from an .npz, with `presence` and `labels` [n,P] if they are there.

    Absent points may hold anything, NaN included, and come back as zeros.
    """
    if not Path(source).is_file():
        raise UsageError(
            f"{source} is not a file. This model reads scenes of points: give an .npz, "
            f"or train on {SYNTHETIC!r}."
        )
    arrays = npz.read_arrays(Path(source), ("points", "presence", "labels"))
    if "points" not in arrays:
        raise UsageError(f"{source} has no array called points. Save the scenes as one, [n,P,2].")
    points, labels = arrays["points"], arrays.get("labels")
    if points.ndim != 3 or points.shape[2] != 2 or not points.size:
        raise UsageError(f"points in {source} has shape {points.shape}. Reshape it to [n,P,2].")
    if not 2 <= points.shape[1] <= MAX_POINTS:
        raise UsageError(
            f"A scene of {source} has {points.shape[1]} points. Give from 2 to {MAX_POINTS}."
        )
    presence = arrays.get("presence", np.ones(points.shape[:2]))
    for key, array in arrays.items():
        if array.dtype.kind not in "buif":
            raise UsageError(f"{key} in {source} has type {array.dtype}. Save it as numbers.")
        if key != "points" and array.shape != points.shape[:2]:
            raise UsageError(
                f"{key} in {source} has shape {array.shape}. "
                f"Give one value for each point: {points.shape[:2]}."
            )
    if not np.isin(presence, (0, 1)).all():
        raise UsageError(f"presence in {source} holds other values than 0 and 1. Round them.")
    is_present = presence == 1
    with np.errstate(over="ignore"):
        points = np.where(is_present[..., None], points, 0).astype(np.float32)
    for key, values in {"points": points, "labels": labels}.items():
        if values is not None and not np.isfinite(values[is_present]).all():
            raise UsageError(
                f"{key} in {source} holds NaN or infinite values. "
                "Mark those points with 0 in an array called presence."
            )
    return PointSets(points, is_present.astype(np.float32), labels)
