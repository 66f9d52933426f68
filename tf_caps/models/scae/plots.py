"""The pictures of the reports: the parts, what they draw, and the presences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.manifold import TSNE

from tf_caps.data import Split
from tf_caps.models.base import Tensors
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder
from tf_caps.report import Picture, Tiles, drawing, framed

#: Images in a row of a picture.
COLUMNS = 12
_MAP_POINTS, _MOST_IN_LEGEND = 1000, 30
_MOST_CAPSULES, _EXAMPLES = 16, 3


def templates(model: PartAutoencoder[Any]) -> Picture:
    images = model.part_decoder.templates().numpy()
    caption = (
        "The small images that everything is drawn from. Each is moved, turned, stretched and "
        "tinted to fit. On handwriting, look for strokes and arcs rather than noise."
    )
    return Picture("templates", "Part templates", caption, drawing.image_grid(images, 8))


def reconstructions(
    model: PartAutoencoder[Any], canvas: tf.Tensor, sources: Mapping[str, Tensors]
) -> Picture:
    """`canvas` [n,H,W,C] above what each of the named sets of parts draws."""
    rows = {"input": np.asarray(canvas)}
    if model.config.target != "image":
        rows["target"] = np.asarray(model.target(canvas))
    for name, parts in sources.items():
        rows[name] = model.part_decoder.distribution(parts).reconstruction().numpy()
    caption = (
        "Images, and what the templates draw at the poses that the encoder gives. Each "
        "drawing should have the shape of the image above it."
    )
    if len(sources) > 1:
        caption += (
            " The last row takes each pose from the best vote of an object capsule instead, so it "
            "shows how much of the layout the objects know."
        )
    return Picture("reconstructions", "Reconstructions", caption, drawing.image_rows(rows))


def colored_parts(model: PartAutoencoder[Any], canvas: tf.Tensor, parts: Tensors) -> Picture:
    caption = (
        "Each part paints in a colour of its own. Look for one colour taking the same role in "
        "images of one kind."
    )
    figure = drawing.image_rows({"input": np.asarray(canvas), "parts": _painted(model, parts)})
    return Picture("parts", "Which part draws what", caption, figure)


def capsule_parts(model: StackedCapsuleAutoencoder, canvas: tf.Tensor) -> Picture:
    """For each capsule, those of `canvas` [n,H,W,C] that it explains most of, and its parts."""
    parts = model.parts_of(canvas)
    explanation = model.objects.explain(model.levels(parts)[0].objects).explanation
    shares = explanation.responsibilities.numpy()
    explained = (shares * parts["presence"].numpy()[:, None]).sum(2)
    capsules = np.sort(np.argsort(-explained.sum(0))[:_MOST_CAPSULES])
    owners = explained.argmax(1)[:, None] == capsules
    # Its own images come in their order, since those that it explains most of are odd ones.
    rows = np.argsort(-np.where(owners, np.inf, explained[:, capsules]), 0, kind="stable")
    pictures = {}
    for rank, chosen in enumerate(rows[:_EXAMPLES], 1):
        own = {name: tf.gather(value, chosen) for name, value in parts.items()}
        pictures[f"image {rank}"] = tf.gather(canvas, chosen).numpy()
        pictures[f"its parts {rank}"] = _painted(model, own, shares[chosen, capsules])
    caption = (
        "Each column is an object capsule. Below each image are those of its parts that the "
        "capsule explains, each template in its own colour. Look for columns of one kind."
    )
    return Picture("capsules", "What each capsule explains", caption, drawing.image_rows(pictures))


def least_likely(images: Split, log_likelihood: np.ndarray) -> Tiles:
    order = np.argsort(log_likelihood)
    rows = {"least likely": order[:COLUMNS], "most likely": order[::-1][:COLUMNS]}
    caption = (
        "The images with the lowest and the highest log-likelihood. Look among the lowest for "
        "damaged or unusual images; plain ones with little ink score highest."
    )
    return Tiles("least_likely", "Least likely images", caption, framed.chosen_rows(images, rows))


def presence_map(presence: np.ndarray, groups: np.ndarray, names: Sequence[str]) -> Picture:
    """A t-SNE of `presence` [n,K], coloured by `groups` [n], which index `names`."""
    presence, groups = presence[:_MAP_POINTS], groups[:_MAP_POINTS]
    points = np.zeros((len(presence), 2))
    if len(presence) > 3 and np.ptp(presence, axis=0).any():
        perplexity = min(30, (len(presence) - 1) / 3)
        tsne = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
        points = tsne.fit_transform(presence)
    figure, axes = drawing.single_axes(6.5, 5)
    x, y = points.T
    dots = [
        axes.scatter(x[groups == group], y[groups == group], s=9, color=color, linewidths=0)
        for group, color in enumerate(drawing.palette(len(names)))
    ]
    if len(names) <= _MOST_IN_LEGEND:
        labels = [drawing.plain(name) for name in names]
        figure.legend(dots, labels, loc="outside right upper", markerscale=2.5, frameon=False)
    axes.set_axis_off()
    caption = (
        "A t-SNE of the object capsules' presences, with a dot for each image. Look for islands "
        "of one colour. The distances between islands mean little."
    )
    return Picture("presences", "Map of the presences", caption, figure)


def _painted(model: PartAutoencoder[Any], parts: Tensors, shown: ArrayLike = 1.0) -> np.ndarray:
    """[n,H,W,3]: the ink of each of the `parts` in its own colour, times its `shown` [n,M]."""
    means, logits = model.part_decoder.distribution(parts).components()
    ink = np.mean(tf.nn.softmax(logits, 1) * means, -1)[:, 1:] * np.asarray(shown)[..., None, None]
    painted = np.einsum("bmhw,mc->bhwc", ink, drawing.palette(ink.shape[1]))
    return painted / max(np.quantile(painted.max(-1), 0.98), 0.1)
