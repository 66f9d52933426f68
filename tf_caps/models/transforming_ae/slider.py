"""The sliders of report.html. The page holds the generators' weights and runs them itself."""

import base64
import json
from importlib import resources
from typing import Any

import matplotlib as mpl
import numpy as np
import tensorflow as tf

from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.tiles import color_limit
from tf_caps.report import Panel

_LABELS = {"dx": "Right (pixels)", "dy": "Down (pixels)", "angle": "Anticlockwise (degrees)"}

_STYLE = """
#slider-panel canvas { display: block; width: 100%; image-rendering: pixelated; }
#slider-panel .choices { display: flex; flex-wrap: wrap; gap: .3rem; margin: .75rem 0; }
#slider-panel button { width: 3rem; padding: 0; border: 3px solid #fff; cursor: pointer; }
#slider-panel button[aria-pressed=true] { border-color: #d98e04; }
#slider-panel label { display: grid; grid-template-columns: min(12rem, 35%) 1fr 4rem; gap: .5rem; }
#slider-panel input { min-width: 0; }
#slider-panel .views, #slider-panel .capsules { display: grid; gap: .3rem; margin-top: .75rem; }
#slider-panel .views { grid-template-columns: repeat(4, 1fr); }
#slider-panel .capsules { grid-template-columns: repeat(auto-fill, minmax(3.6rem, 1fr)); }
#slider-panel figcaption { font-size: .75rem; text-align: center; }
"""


def slider(model: TransformingAutoencoder, images: tf.Tensor) -> Panel:
    """Lets the reader move or turn each of `images` [n,H,W,C]."""
    controls = "".join(
        f'<label>{_LABELS[name]}<input type="range" name="{name}" min="{-limit}" max="{limit}" '
        f'step="{0.25 if name != "angle" else "any"}" value="0" autocomplete="off">'
        "<output>0</output></label>"
        for name, limit in model.variant.limits.items()
    )
    views = "".join(
        f'<figure><canvas data-view="{name}"></canvas><figcaption>{text}</figcaption></figure>'
        for name, text in [
            ("input", "input"),
            ("target", "target"),
            ("output", "output"),
            ("poses", "poses on the output"),
        ]
    )
    script = resources.files(__package__).joinpath("slider.js").read_text(encoding="utf-8")
    html = (
        f'<style>{_STYLE}</style>\n<div id="slider-panel">\n'
        "<noscript>The sliders need JavaScript.</noscript>"
        f'<div class="choices"></div>{controls}<div class="views">{views}</div>\n'
        '<p>Squared error: <output class="error"></output></p><div class="capsules"></div>\n'
        f'<script type="application/json">{json.dumps(_contents(model, images))}</script>\n'
        f"</div>\n<script>\n{script}</script>"
    )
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
