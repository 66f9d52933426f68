"""The sliders of report.html. The page holds the generators' weights and runs them itself."""

import base64
from typing import Any

import matplotlib as mpl
import numpy as np
import tensorflow as tf

from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.tiles import color_limit
from tf_caps.report import Panel
from tf_caps.report.templates import render


def slider(model: TransformingAutoencoder, images: tf.Tensor) -> Panel:
    """Lets the reader move or turn each of `images` [n,H,W,C]."""
    limits, contents = model.variant.limits, _contents(model, images)
    html = render("models/transforming_ae/slider.html", limits=limits, contents=contents)
    caption = (
        "Pick an image and drag. The capsules read the input once; the sliders change only their "
        "poses, from which this page draws everything anew. Below is each capsule's image, with "
        "its number and presence. For grey images, red adds ink and blue removes it."
    )
    return Panel("slider", "Move it yourself", caption, html)


def _contents(model: TransformingAutoencoder, images: tf.Tensor) -> dict[str, Any]:
    config, capsules = model.config, model.capsules
    reading, moved = model.read_and_move(images, model.variant.repeated(len(images)))
    arrays = {
        "images": images,
        "presence": reading.presence,
        "poses": reading.poses,
        "generationKernel": capsules.generation_kernel / capsules.pose_unit[:, None],
        "generationBias": capsules.generation_bias,
        "imageKernel": capsules.image_kernel,
        "imageBias": capsules.image_bias,
        "colors": 255 * mpl.colormaps["RdBu_r"](np.arange(256))[:, :3],
    }
    if reading.centers is not None:
        arrays["centers"] = reading.centers
    return {
        "shape": config.shape,
        "count": len(images),
        "capsules": config.num_capsules,
        "units": config.generation_units,
        "poseSize": len(model.variant.pose_names),
        "wraps": model.variant.wraps,
        "centered": config.centered,
        "colorLimit": color_limit(capsules.capsule_images(reading.presence, moved).numpy()),
        "arrays": {name: _packed(np.asarray(each)) for name, each in arrays.items()},
    }


def _packed(array: np.ndarray) -> dict[str, Any]:
    """16 bits a number halve the page, and change no output by a visible amount."""
    unit = max(float(np.abs(array).max()), 1e-12) / 32767
    content = np.rint(array / unit).astype("<i2").tobytes()
    return {"unit": unit, "base64": base64.b64encode(content).decode()}
