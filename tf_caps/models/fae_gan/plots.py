"""The pictures of an editor's report. Each takes faces [n,S,S,3] and their levels [n,C]."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from tf_caps.models.fae_gan.attributes import KEEP, rivals
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.report.drawing import image_rows, plain

_MOST_ROWS = 40
_MULTIPLE_EDITS = 5
_STRIP_LEVELS = np.linspace(0, 1, 9, dtype=np.float32)


def single_edits(model: FaceEditor, faces: np.ndarray, levels: np.ndarray) -> Figure:
    rows = {"input": faces, "reconstruction": model.generate(faces, levels, levels)}
    for column, name in enumerate(model.config.label_names[:_MOST_ROWS]):
        rows[f"± {name}"] = flip_one(model, faces, levels, column)
    return image_rows(rows)


def flip_one(model: FaceEditor, faces: np.ndarray, levels: np.ndarray, column: int) -> np.ndarray:
    target = model.game.flipped(levels, tf.constant([column]))
    return model.generate(faces, levels, target).numpy()


def multiple_edits(
    model: FaceEditor, faces: np.ndarray, levels: np.ndarray, order: Sequence[int]
) -> Figure:
    """Each row flips one more of the attributes in `order`, passing over rivals."""
    names, rows = model.config.label_names, {"input": faces}
    wishes, chosen = np.full_like(levels, KEEP), list[int]()
    for column in order:
        if len(chosen) < _MULTIPLE_EDITS and not rivals(names)[column, chosen].any():
            wishes[:, column] = 1 - levels[:, column]
            edited = model.generate(faces, levels, model.game.aim(levels, wishes))
            rows[f"{'and ' * bool(chosen)}± {names[column]}"] = edited
            chosen.append(column)
    return image_rows(rows)


def intensity_strips(
    model: FaceEditor, faces: np.ndarray, levels: np.ndarray, columns: Sequence[int]
) -> Figure:
    """A row for each attribute, on a face that lacks it if there is one."""
    names, rows = model.config.label_names, {}
    for turn, column in enumerate(columns):
        lacking = np.flatnonzero(levels[:, column] == levels[:, column].min())
        same = np.full(len(_STRIP_LEVELS), lacking[turn % len(lacking)])
        wishes = np.full_like(levels[same], KEEP)
        wishes[:, column] = _STRIP_LEVELS
        target = model.game.aim(levels[same], wishes)
        rows[names[column]] = model.generate(faces[same], levels[same], target)
    return titled(image_rows(rows), [f"{level:.2f}" for level in _STRIP_LEVELS])


def attention_maps(
    model: FaceEditor, faces: np.ndarray, levels: np.ndarray, columns: Sequence[int]
) -> Figure:
    """For the first face, how far each flip moves the attention of every skip."""
    names, face, source = model.config.label_names, faces[:1], levels[:1]
    features = model.encode(face)
    unedited = model.decode(features, source, source).attention
    rows = {}
    for column in columns:
        edit = model.decode(features, source, model.game.flipped(source, tf.constant([column])))
        pairs = zip(edit.attention, unedited, strict=True)
        maps = [_heat(tf.abs(after - before), face.shape[1]) for after, before in pairs]
        rows[f"± {names[column]}"] = np.stack([face[0], *maps, edit.images[0]])
    sides = [f"{maps.shape[1]} x {maps.shape[2]}" for maps in unedited]
    return titled(image_rows(rows), ["input", *sides, "edit"])


def regions(model: FaceEditor, faces: np.ndarray) -> Figure:
    """The mean of `faces`, bright within each region of a photographic editor."""
    atlas, names = model.game.generator.atlas, model.config.label_names[:_MOST_ROWS]
    lit = faces.mean(0) * (0.25 + 0.75 * atlas.reach()[: len(names), ..., None])
    ways = np.select(
        [atlas.is_drawn.numpy() > 0, atlas.is_retouched.numpy() > 0],
        ["drawn", "retouched"],
        "moulded",
    )
    return titled(image_rows([lit]), list(map("{}, {}".format, names, ways)), rotation=90)


def titled(figure: Figure, titles: Sequence[str], rotation: float = 0) -> Figure:
    """Names the columns of a figure from `image_rows`."""
    (axes,) = figure.axes
    width = axes.get_xlim()[1] / len(titles)
    axes.set_xticks((np.arange(len(titles)) + 0.5) * width, map(plain, titles))
    axes.xaxis.tick_top()
    axes.tick_params("x", labelsize=8, labelrotation=rotation)
    return figure


def _heat(changes: tf.Tensor, side: int) -> np.ndarray:
    """Maps [1,h,w,c] as a picture [side,side,3], whose brightest is their largest mean."""
    means = tf.image.resize(tf.reduce_mean(changes, -1, keepdims=True), (side, side), "nearest")
    values = means.numpy()[0, ..., 0]
    return mpl.colormaps["magma"](values / max(values.max(), 1e-12))[..., :3]
