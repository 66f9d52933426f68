"""The renderer's inputs, and the shapes that they must have."""

import operator
from collections.abc import Sequence
from typing import Literal, NamedTuple

import tensorflow as tf

from tf_caps.errors import UsageError

Variant = Literal["alpha", "opacity", "temperature"]

_AXES = {
    "templates": "1|B,M,h,w,C",
    "poses": "B,M,2,3",
    "alpha_logits": "1|B,M,h,w",
    "opacity": "1|B,M,h,w",
    "presence": "B,M",
    "colors": "B,M,C",
    "background": "B",
    "background_logit": "B",
    "scale": "B",
    "temperature": "B",
    "images": "B,H,W,C",
}


class Parts(NamedTuple):
    """M posed templates and a background for each of B examples: a mixture at every pixel.

    Part m predicts `colors[m] * warp(templates[m])`. The variant sets the mixing weights:

    | Variant     | Given          | Weight of a part                 | Of the background       |
    |-------------|----------------|----------------------------------|-------------------------|
    | alpha       | `alpha_logits` | presence exp(warp(alpha_logits)) | exp(background_logit)   |
    | opacity     | `opacity`      | presence warp(opacity)           | exp(background_logit)   |
    | temperature | neither        | presence exp(mean / temperature) | exp(mean / temperature) |

    A presence or warped opacity under 1e-16 counts as 0 and gets no gradient.
    """

    templates: tf.Tensor  # [1|B,M,h,w,C]
    alpha_logits: tf.Tensor | None  # [1|B,M,h,w]
    opacity: tf.Tensor | None  # [1|B,M,h,w], in [0, 1]
    poses: tf.Tensor  # [B,M,2,3], template -> canvas
    presence: tf.Tensor  # [B,M], in [0, 1]
    colors: tf.Tensor  # [B,M,C]
    background: tf.Tensor  # [B]
    background_logit: tf.Tensor  # [B]
    scale: tf.Tensor  # [B], the standard deviation of every component
    temperature: tf.Tensor  # [B]

    @property
    def variant(self) -> Variant:
        if self.alpha_logits is not None and self.opacity is not None:
            raise UsageError("alpha_logits and opacity are both given. Pass at most one of them.")
        if self.alpha_logits is not None:
            return "alpha"
        return "temperature" if self.opacity is None else "opacity"

    @property
    def mask(self) -> tf.Tensor | None:
        """Whichever of `alpha_logits` and `opacity` is given."""
        return self.opacity if self.variant == "opacity" else self.alpha_logits


def check_shapes(**tensors: tf.Tensor | None) -> None:
    """Raises if static shapes disagree. The keywords are the fields of `Parts`, and `images`."""
    shapes = {
        name: tensor.shape
        for name, tensor in zip(_AXES, map(tensors.get, _AXES), strict=True)
        if tensor is not None and tensor.shape.rank is not None
    }
    first_seen: dict[str, str] = {}
    sizes: dict[str, int] = {}

    def described(name: str) -> str:
        return f"{name} [{_AXES[name]}] has shape {shapes[name].as_list()}"

    for name, shape in shapes.items():
        axes = _AXES[name].split(",")
        if shape.rank != len(axes):
            raise UsageError(f"{described(name)}, but needs {len(axes)} axes.")
        for axis, size in zip(axes, shape, strict=True):
            if size is None or (axis == "1|B" and size == 1):
                continue
            if axis.isdigit() and size != int(axis):
                raise UsageError(f"{described(name)}. A pose is the top two rows of a 3x3 matrix.")
            if axis in ("h", "w") and size == 0:
                raise UsageError(f"{described(name)}. A template needs at least one texel.")
            axis = axis.removeprefix("1|")
            other = first_seen.setdefault(axis, name)
            if sizes.setdefault(axis, size) != size:
                raise UsageError(f"{described(name)} but {described(other)}: {axis} must agree.")


def checked_image_size(image_size: Sequence[int]) -> tuple[int, int]:
    """Returns (H, W) as Python integers."""
    message = f"image_size must be two whole numbers (H, W), neither negative; got {image_size}."
    try:
        height, width = map(operator.index, image_size)
    except (TypeError, ValueError):
        raise UsageError(message) from None
    if height < 0 or width < 0:
        raise UsageError(message)
    return height, width
