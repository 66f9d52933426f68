"""The report of a run on scenes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tf_caps.data.scenes.digit_scenes import NAME
from tf_caps.data.scenes.pictures import SceneSet
from tf_caps.models.gcae import marking, report
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.from_scenes.evaluation import explained
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder
from tf_caps.report import Picture, Report, Tiles, drawing
from tf_caps.report.content import Verdict, graded, score_rows, split_in_words
from tf_caps.scenes import blobs
from tf_caps.scenes.page import Page

_MOST_OBJECTS, _EXAMPLES, _MOST_KINDS = 1500, 12, 200
# The most of a scene that is shown, in views.
_SHOWN_ROWS, _SHOWN_COLUMNS = 6, 16

_MEANINGS = {
    "character_error_rate": "Wrong, missing and extra letters, once each cluster has its reading.",
    "box_and_kind_f1": "F1 of objects with the right box and the right class; 1 is perfect.",
    "count_accuracy": "The share of pictures with the right number of objects.",
    "box_recall": "The share of true boxes that were found.",
    "box_precision": "The share of found boxes that are true ones.",
    "objects": "How many objects were found.",
} | report.MEANINGS


def scene_report(
    model: GenerativeCapsuleAutoencoder, data: SceneSet, split: str, metrics: dict[str, Any]
) -> Report:
    config, objects = model.config, []
    scenes: list[list[np.ndarray]] = []
    for _, pixels, found in explained(model, data.split(split).spread(200), _MOST_OBJECTS):
        objects += found
        if found and len(scenes) < 8:
            scenes.append(_beside_drawing(model, pixels, found))
    pictures, warnings = report.capsule_pictures(model), []
    if objects:
        rows = {"cluster": "kind", "novelty": "novelty", "view": "view", "drawing": "drawing"}
        arrays = {
            key: np.array([getattr(each, name) for each in objects]) for key, name in rows.items()
        }
        alphabet = _alphabet(model, arrays["cluster"], arrays["view"], metrics["cluster_sizes"])
        pictures = [alphabet, _scenes(scenes), report.drawn_pictures(model, arrays)[1], *pictures]
    else:
        warnings.append(
            "No object was found. Train for more steps, or check `object_size` and `ink`."
        )
    shown = split_in_words(data.called(split), data.name, config.data, synthetic=data.name == NAME)
    summary = (
        f"{config.num_clusters} capsules that draw were trained on the scenes of {config.data} for "
        f"{config.steps:,} steps, with no labels or boxes. On {shown}, they find "
        f"{metrics['objects']:,} objects in {len(data.split(split)):,} pictures. This model is our "
        "extension of stacked capsule autoencoders."
    )
    rows_of_scores = score_rows(_MEANINGS, metrics, ".4g")
    return Report(
        "Capsules that explain scenes",
        summary,
        rows_of_scores,
        pictures,
        warnings,
        verdict=_verdict(metrics),
    )


def _verdict(metrics: dict[str, Any]) -> Verdict:
    good = "Run `predict` with `--overlay` on your own pictures."
    poor = "Check `object_size` and `ink`. If rows mix kinds, raise `num_clusters`."
    if not metrics["objects"]:
        return Verdict("failed", "No object was found.", poor)
    if (errors := metrics.get("character_error_rate")) is not None:
        evidence = f"Once each kind has its reading, {errors:.0%} of the letters are misread."
        return graded(errors, 0.8, 0.2, evidence, good, poor)
    if (recall := metrics.get("box_recall")) is not None:
        return graded(recall, 0, 0.8, f"It finds {recall:.0%} of the boxed objects.", good, poor)
    evidence = (
        "There are no boxes or transcriptions to score against, so look below: each row of the "
        "alphabet should show one kind, and little ink should be left unexplained."
    )
    return Verdict("unchecked", evidence, f"If so: {good} If not: {poor}")


def _alphabet(
    model: GenerativeCapsuleAutoencoder, kinds: np.ndarray, views: np.ndarray, sizes: list[int]
) -> Tiles:
    order = np.argsort(np.negative(sizes), kind="stable")[:_MOST_KINDS]
    rows = {
        f"{report.title(model, kind)} ({sizes[kind]})": np.concatenate(
            [[typical], views[kinds == kind][:_EXAMPLES]]
        )
        for kind, typical in zip(order, model.draw(order), strict=True)
    }
    caption = (
        "Each kind with its count in the scored pictures, the commonest first. A row starts with "
        "the capsule's own drawing, and goes on with its objects, without their neighbours."
    )
    return Tiles("alphabet", "The learned alphabet", caption, rows)


def _beside_drawing(
    model: GenerativeCapsuleAutoencoder, pixels: np.ndarray, objects: list[FoundObject]
) -> list[np.ndarray]:
    """The fullest part of a picture, its objects in their colours, and the ink that they leave."""
    config, page = model.config, Page.survey(pixels, model.config.ink)
    size, colors = page.size(config.cell), drawing.palette(config.num_clusters)
    drawn, colored = np.zeros(size), np.zeros((*size, 3))
    for each in objects:
        place, ink = marking.painted(each, size)
        colored[place] = np.where(
            (ink > drawn[place])[..., None], ink[..., None] * colors[each.kind], colored[place]
        )
        drawn[place] = np.maximum(drawn[place], ink)
    side = config.shape[0]
    part = blobs.densest(colored, (_SHOWN_ROWS * side, _SHOWN_COLUMNS * side))
    left = np.clip(page.ink(config.cell)[..., 0] - 1.5 * drawn, 0, 1)[part]
    spans = (
        slice(round(span.start * config.cell), round(span.stop * config.cell)) for span in part
    )
    return [pixels[tuple(spans)] * np.ones(3) / 255, colored[part], left[..., None] * np.ones(3)]


def _scenes(scenes: list[list[np.ndarray]]) -> Picture:
    shape = np.median([each[1].shape[1] / each[1].shape[0] for each in scenes])
    across = 1 if shape > 3 else 3 if shape > 1.1 else 6
    tiles = [tile for scene in scenes[: 4 if shape > 1.1 else 8] for tile in scene]
    rows = -(-len(tiles) // across)
    figure = Figure(figsize=(9, 9 * rows / across / shape + 0.1 * rows), layout="constrained")
    for place, tile in enumerate(tiles, 1):
        axes = figure.add_subplot(rows, across, place)
        axes.imshow(tile)
        axes.set_axis_off()
    caption = (
        "The fullest part of some scenes, each followed by its drawing, in a colour for each kind, "
        "and by the ink that is left unexplained. That should hold no whole objects."
    )
    return Picture("scenes", "Scenes beside their drawings", caption, figure)
