"""Scenes of points: synthetic squares and triangles, or a user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tf_caps.data import holdout, limits, summary
from tf_caps.data.images.parts import digests_of
from tf_caps.errors import UsageError

SYNTHETIC = "constellations"
MAX_POINTS = 64  # in one scene

_SQUARE = [(1, 1), (1, 3), (3, 1), (3, 3)]
_TRIANGLE = [(1, 2), (3, 1), (3, 3)]
_CORNERS = np.array([*_SQUARE, *_SQUARE, *_TRIANGLE]) @ [1, 1j]
_SHAPE_OF_CORNER = np.repeat([0, 1, 2], [4, 4, 3])
_LOW, _HIGH = -11, 28  # the coordinates that become -1 and 1
_HELD_OUT_SCENES = 10_000
_MOST_VALIDATION_SCENES = 5000


class PointSets(NamedTuple):
    """Sets of points, padded to one size."""

    points: np.ndarray  # float32 [n,P,2]
    presence: np.ndarray  # float32 [n,P], 0 or 1
    labels: np.ndarray | None = None  # [n,P], the object that each point belongs to

    def take(self, rows: np.ndarray | slice) -> Self:
        labels = None if self.labels is None else self.labels[rows]
        return type(self)(self.points[rows], self.presence[rows], labels)

    def subset(self, rows: np.ndarray) -> Self:
        return self.take(rows)

    @property
    def digests(self) -> np.ndarray:
        return digests_of(points.tobytes() for points in self.points)

    def joined(self, other: Self) -> Self:
        pairs = zip(self, other, strict=True)
        parts: list[Any] = [
            own if own is None else np.concatenate([own, more]) for own, more in pairs
        ]
        return type(self)(*parts)

    def inputs(self) -> dict[str, np.ndarray]:
        """What a model may see."""
        return {"points": self.points, "presence": self.presence}


@dataclass(frozen=True)
class PointData:
    """Three disjoint splits. `train` is None if training scenes are drawn afresh every time."""

    name: str
    train: PointSets | None
    validation: PointSets
    test: PointSets

    def split(self, name: str) -> PointSets:
        return {"validation": self.validation, "test": self.test}[name]

    def sample(self, count: int, random: np.random.Generator) -> PointSets:
        """Training scenes, without their labels."""
        if self.train is None:
            scenes = draw_constellations(count, random)
        else:
            scenes = self.train.take(random.integers(len(self.train.points), size=count))
        return scenes._replace(labels=None)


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
    empty = np.count_nonzero(~scenes.presence.any(1))
    scenes = scenes.take(np.flatnonzero(scenes.presence.any(1)))
    count = len(scenes.points)
    if count < 3:
        raise UsageError(
            f"{source} has {count} scene(s) with points and needs at least 3, so that training, "
            "validation and test each get one. Add more scenes."
        )
    rest, test = _divide(scenes, count // 5)
    train, validation = _divide(rest, min(len(rest.points) // 12, _MOST_VALIDATION_SCENES))
    splits = {"train": train.points, "validation": validation.points, "test": test.points}
    left_out = [f"{empty:,} scene(s) with no point"] * bool(empty)
    summary.announce(summary.in_splits("scenes", source, splits, ["train"]), left_out=left_out)
    return PointData(source, train, validation, test)


def read_points(source: str) -> PointSets:
    """Reads `points` [n,P,2] from an .npz, with `presence` and `labels` [n,P] if they are there.

    Absent points may hold anything, NaN included, and come back as zeros.
    """
    arrays = _read_arrays(source, PointSets._fields)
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


def _read_arrays(source: str, keys: Sequence[str]) -> dict[str, np.ndarray]:
    if not Path(source).is_file():
        raise UsageError(
            f"{source} is not a file. This model reads scenes of points: give an .npz, "
            f"or train on {SYNTHETIC!r}."
        )
    try:
        with Path(source).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            assert archive.zip is not None
            limits.check_array_bytes(source, sum(m.file_size for m in archive.zip.infolist()))
            arrays = {key: np.asarray(archive[key]) for key in keys if key in archive.files}
    except UsageError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        raise UsageError(
            f"Cannot read {source} as an .npz ({error}). Save plain arrays with numpy.savez."
        ) from error
    if "points" not in arrays:
        raise UsageError(f"{source} has no array called points. Save the scenes as one, [n,P,2].")
    return arrays


def _divide(scenes: PointSets, count: int) -> tuple[PointSets, PointSets]:
    held = holdout.held_out(len(scenes.points), max(1, count), holdout.RowOrder.BY_CLASS)
    return scenes.take(~held), scenes.take(held)
