"""Pictures of what the capsules draw, and of the CNN beside them."""

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from tf_caps.models.base import Tensors
from tf_caps.models.transforming_ae import turning
from tf_caps.models.transforming_ae.deconvnet import deconvolve
from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.tiles import draw_tiles, each_rescaled, signed, tile_figure
from tf_caps.report import Picture, drawing

#: Images in a row of a picture.
COLUMNS = 12
_SHOWN_CAPSULES = 6
_CNN_CHANNELS = 5


class Drawn:
    """What the model draws for a few `pairs`, as arrays with the capsules first."""

    def __init__(self, model: TransformingAutoencoder, pairs: Tensors) -> None:
        self.inputs, self.targets = pairs["images"].numpy(), pairs["targets"].numpy()
        reading, moved = model.read_and_move(pairs["images"], pairs["transforms"])
        self.presence = reading.presence.numpy()[..., 0]
        self.capsule_images = model.capsules.capsule_images(reading.presence, moved).numpy()
        self.sums = self.capsule_images.sum(0)
        self.outputs = tf.sigmoid(self.sums).numpy()
        self.strongest = np.argsort(-self.capsule_images.std((2, 3, 4)).mean(1))
        self.points = model.variant.points(reading.poses.numpy())
        self.moved_points = model.variant.points(moved.numpy())
        self.centers = None if reading.centers is None else reading.centers.numpy()


def outputs(drawn: Drawn) -> Picture:
    rows = {"input": drawn.inputs, "target": drawn.targets, "output": drawn.outputs}
    caption = (
        "Each image is transformed at random. The model never sees the target: it is told "
        "the transformation, and may apply it only to its capsules' poses. The output should "
        "match the target, not the input."
    )
    return Picture("outputs", "Input, target and output", caption, drawing.image_rows(rows))


def sums(drawn: Drawn) -> Picture:
    caption = (
        "The capsules' images added up, for the same inputs. The sigmoid turns what is above 0 "
        "(red, for grey images) into ink and flattens the ripples of the background."
    )
    figure = tile_figure(signed(drawn.sums, np.quantile(np.abs(drawn.sums), 0.9)), COLUMNS)
    return Picture("sums", "The sum before the activation", caption, figure)


def capsule_images(drawn: Drawn) -> Picture:
    labels = [f"{number}: {value:.2f}" for number, value in enumerate(drawn.presence[:, 0])]
    caption = (
        "What each capsule adds to the first output above, under its number and its presence. All "
        "share one scale, on which red adds ink and blue removes it, so a capsule with a low "
        "presence is faint. Look for capsules that draw one stroke, and for those that do nothing."
    )
    figure = tile_figure(signed(drawn.capsule_images[:, 0]), COLUMNS, labels)
    return Picture("capsule_images", "Each capsule's image", caption, figure)


def across_inputs(model: TransformingAutoencoder, images: tf.Tensor) -> Picture:
    unmoved = model.variant.repeated(len(images))
    drawn = Drawn(model, {"images": images, "transforms": unmoved, "targets": images})
    shown = drawn.strongest[:_SHOWN_CAPSULES]
    rows = [signed(each) for each in drawn.capsule_images[shown]]
    colors = np.concatenate([np.broadcast_to(drawn.inputs, rows[0].shape), *rows])
    caption = (
        "The strongest capsules on several inputs, with no transformation. A row that keeps its "
        "pattern and changes only in strength is a basis image; one that slides follows a feature."
    )
    figure = tile_figure(colors, len(images), row_names=["input", *_names(shown)])
    return Picture("across_inputs", "One capsule, many inputs", caption, figure)


def generation_weights(model: TransformingAutoencoder, drawn: Drawn) -> Picture:
    shown = drawn.strongest[:_SHOWN_CAPSULES]
    kernels = model.capsules.image_kernel.numpy()[shown, :20]
    colors = np.concatenate([signed(each.reshape(-1, *model.config.shape)) for each in kernels])
    caption = (
        "The outgoing weights of those capsules' generation units (at most 20 each), as images. "
        "A capsule moves its feature by mixing these in amounts that depend on its pose. "
        "Look for shifted copies of a pattern along a row; noise means too little training."
    )
    figure = tile_figure(colors, kernels.shape[1], row_names=_names(shown))
    return Picture("generation_weights", "The generation units' weights", caption, figure)


def turning_capsules(
    model: TransformingAutoencoder, image: tf.Tensor, shares: np.ndarray
) -> list[Picture]:
    angles = np.linspace(-1, 1, 13) * model.config.max_angle
    swept, order = turning.sweep(model, image, angles), np.argsort(-shares)
    rotating = shares > turning.ROTATING
    labels = [f"{k}: {shares[k]:.2f} {'R' if rotating[k] else 'N'}" for k in order]
    caption = (
        f"{rotating.sum()} of {len(shares)} capsules are rotating (R) and the rest non-rotating "
        "(N), sorted by their turning share S / (S + T). S is how much a capsule's image varies "
        "as the angle is swept, and T how much once each angle is undone. An image that turns "
        f"rigidly scores 1 and one that stands still 0; the line is drawn at {turning.ROTATING}."
    )
    figure = tile_figure(each_rescaled(swept[order, len(angles) // 2]), COLUMNS, labels)
    types = Picture("capsule_types", "Rotating and non-rotating capsules", caption, figure)

    ends = list(dict.fromkeys([*order[:3], *order[-3:]]))
    colors = np.concatenate([signed(swept[k]) for k in ends])
    names = [f"capsule {k}\nshare {shares[k]:.2f}" for k in ends]
    figure = tile_figure(colors, len(angles), [f"{angle:.0f}°" for angle in angles], names)
    caption = "The capsules with the highest and the lowest turning shares, as the angle grows."
    return [types, Picture("angle_sweep", "Capsules as the angle is swept", caption, figure)]


def cnn_comparison(model: TransformingAutoencoder, drawn: Drawn) -> Picture:
    layers = deconvolve(model.rotated_cnn.layers, drawn.targets[0], _CNN_CHANNELS)
    columns = min(map(len, layers))
    maps = np.concatenate([each[:columns] for each in layers])
    figure = Figure(figsize=(9.5, 3.6), layout="constrained")
    image, left, right = figure.subplots(1, 3, width_ratios=[1, 5, 5])
    draw_tiles(image, np.broadcast_to(drawn.targets[:1], (1, *maps.shape[1:3], 3)), 1)
    names = [f"layer {number + 1}" for number in range(len(layers))]
    draw_tiles(left, each_rescaled(maps), columns, row_names=names)
    draw_tiles(right, each_rescaled(drawn.capsule_images[: len(maps), 0]), columns)
    titles = {image: "image", left: "CNN channels, by deconvnet", right: "capsule images"}
    for axes, title in titles.items():
        axes.set_title(title, size=10)
    caption = (
        "Left: the first channels of each layer of a CNN trained on rotated images, taken back to "
        "pixels through the recorded pooling switches; a blank one is not active. Right: what the "
        "first capsules draw to make the same image. Each picture has its own scale."
    )
    return Picture("cnn_comparison", "A CNN beside the capsules", caption, figure)


def _names(capsules: np.ndarray) -> list[str]:
    return [f"capsule {number}" for number in capsules]
