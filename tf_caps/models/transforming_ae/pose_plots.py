"""Pictures of the capsules' poses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tf_caps.models.transforming_ae.equivariance import Equivariance
from tf_caps.models.transforming_ae.image_plots import Drawn
from tf_caps.models.transforming_ae.turning import ROTATING
from tf_caps.report import Picture, drawing

_COLUMNS = 5
_MAP = (
    "A point (x, y) is drawn that many pixels from the middle of the image. Training does not fix "
    "the origin, nor under rotation the scale, so how points move says more than where they lie."
)


def pose_points(drawn: Drawn, shares: np.ndarray | None) -> Picture:
    """`shares` [K] are the turning shares of a rotation's capsules."""
    colors, key = drawing.palette(len(drawn.points)), "Each capsule keeps its colour"
    if shares is not None:
        colors = np.where(shares > ROTATING, "tab:orange", "tab:cyan")
        key = "Rotating capsules are orange and the others cyan"
    rows = {
        "before, on the input": (drawn.inputs, drawn.points),
        "after, on the target": (drawn.targets, drawn.moved_points),
        "after, on the output": (drawn.outputs, drawn.moved_points),
    }
    caption = f"{key}, and a dot grows with its presence. {_MAP}"
    figure = _point_rows(rows, drawn.presence, colors)
    return Picture("pose_points", "Poses before and after the transformation", caption, figure)


def centers(drawn: Drawn, points: np.ndarray) -> Picture:
    caption = (
        "The point about which each capsule turns its pose, drawn as the poses are. The image "
        "always turns about its middle, but a capsule's generator can make up for another centre. "
        "With a shared centre, all dots coincide."
    )
    rows = {"centres": (drawn.inputs, points)}
    figure = _point_rows(rows, drawn.presence, drawing.palette(len(points)))
    return Picture("centers", "Centres of rotation", caption, figure)


def _point_rows(
    rows: dict[str, tuple[np.ndarray, np.ndarray]], presence: np.ndarray, colors: np.ndarray
) -> Figure:
    count, height, width, _ = next(iter(rows.values()))[0].shape
    count = min(count, _COLUMNS)
    reach = np.nanquantile([np.abs(points[:, :count]) for _, points in rows.values()], 0.98)
    reach = np.clip(np.nan_to_num(reach), max(height, width) / 2, 2 * max(height, width))
    figure = Figure(figsize=(1.8 * count + 0.3, 1.8 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), count, squeeze=False)
    for row, (name, (images, points)) in zip(grid, rows.items(), strict=True):
        row[0].set_ylabel(name, size=9)
        for i, axes in enumerate(row):
            extent = (-width / 2, width / 2, height / 2, -height / 2)
            axes.imshow(np.broadcast_to(images[i].clip(0, 1), (height, width, 3)), extent=extent)
            axes.scatter(*points[:, i].T, 8 + 40 * presence[:, i], colors, ec="black", lw=0.3)
            axes.set(xlim=(-reach, reach), ylim=(reach, -reach), xticks=[], yticks=[], fc="0.85")
    return figure


def equivariance(found: Equivariance, inputs_vary: bool) -> Picture:
    """`inputs_vary` says whether training moved the inputs as well as the targets."""
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    _scatter(left, found, int(found.weights.mean((0, 1)).argmax()))
    right.scatter(found.gains, found.slopes, 10 + 80 * found.weights.mean((0, 1)), alpha=0.7)
    right.plot(1, 1, "k*", ms=12, label="ideal")
    right.set(title="Every capsule", xlabel="gain", ylabel="slope")
    right.update_datalim([(0, 0)])
    right.legend(loc="lower right")
    caption = (
        "The test of the 2011 paper: move the input, and read the pose again. Left: the capsule "
        "that is most often present; faint dots have a low presence and count for less in the "
        "fit. An equivariant capsule lies on the dashed lines. Right: the slope of each capsule, "
        "and its gain, which is how far its pose moves over how far it should."
    )
    if not inputs_vary:
        caption += (
            " This run transformed only its targets, so little asks a pose to follow the inputs. "
            "The preset `equivariant` shifts them too, and has few capsules, which must follow."
        )
    return Picture("equivariance", "Equivariance", caption, figure)


def _scatter(axes: Axes, found: Equivariance, capsule: int) -> None:
    is_turn = "angle" in found.probes[0]
    for probe, color in enumerate(["tab:blue", "tab:red"]):
        (amount,) = found.probes[probe].values()
        expected, after = (each[probe, :, capsule, 0] for each in (found.expected, found.after))
        across = expected if is_turn else found.before[:, capsule, 0]
        weights = found.weights[probe, :, capsule].astype(float) + 1e-30
        axes.scatter(across, after, 6, color, alpha=0.6 * weights / weights.max(), lw=0)
        design = np.stack([across, np.ones_like(across)], 1) * np.sqrt(weights)[:, None]
        slope, offset = np.linalg.lstsq(design, after * np.sqrt(weights), rcond=None)[0]
        ends = np.array([across.min(), across.max()])
        label = f"{amount:+}{'°' if is_turn else ' pixels'}: slope {slope:.2f}, offset {offset:.2f}"
        axes.plot(ends, slope * ends + offset, color=color, label=label)
        axes.plot(ends, ends + (0 if is_turn else amount), "--", color=color, lw=0.8)
    axes.set_xlabel("x read from the image" + ", then turned" * is_turn)
    axes.set_ylabel(f"x read from the {'turned' if is_turn else 'shifted'} image")
    axes.set_title(f"Capsule {capsule}")
    axes.legend(loc="upper left", fontsize=9)
