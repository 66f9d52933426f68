"""Warps templates onto a canvas."""

from collections.abc import Sequence

import tensorflow as tf

from tf_caps.ops import fused, reference
from tf_caps.ops.backend import Backend, use_fused
from tf_caps.ops.parts import check_shapes, checked_image_size


@tf.autograph.experimental.do_not_convert
def render_templates(
    templates: tf.Tensor, poses: tf.Tensor, image_size: Sequence[int], backend: Backend = "auto"
) -> tf.Tensor:
    """Draws each template on a canvas of its own, by bilinear interpolation.

    Both spaces run from -1 to 1 between the centres of their corner pixels, x first and y down.
    Texels outside a template count as 0. A singular or non-finite pose draws nothing.

    Args:
        templates: [M,h,w,C], shared by the batch, or [B,M,h,w,C].
        poses: [B,M,2,3], affine maps from template to canvas.
        image_size: (H, W).
        backend: "fused", "reference", or "auto" for the fused op wherever it works.

    Returns:
        [B,M,H,W,C], differentiable in `templates` and `poses`.
    """
    templates = tf.convert_to_tensor(templates)
    poses = tf.convert_to_tensor(poses, templates.dtype)
    if templates.shape.rank == 4:
        templates = templates[None]
    check_shapes(templates=templates, poses=poses)
    size = checked_image_size(image_size)
    renderer = fused if use_fused(backend, templates.dtype) else reference
    return renderer.render(templates, poses, size)
