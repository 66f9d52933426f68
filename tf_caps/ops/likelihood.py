"""The likelihood of images under posed templates."""

import tensorflow as tf

from tf_caps.ops import fused, reference
from tf_caps.ops.backend import Backend, use_fused
from tf_caps.ops.parts import Parts, check_shapes


@tf.autograph.experimental.do_not_convert
def template_log_likelihood(
    images: tf.Tensor, parts: Parts, backend: Backend = "auto"
) -> tf.Tensor:
    """Returns the log-density [B] of images [B,H,W,C], differentiable in every input.

    Each pixel and channel is an independent mixture of Gaussians, which `Parts` describes.
    """
    parts = Parts._make(None if field is None else tf.convert_to_tensor(field) for field in parts)
    images = tf.convert_to_tensor(images, parts.templates.dtype)
    check_shapes(images=images, **parts._asdict())
    renderer = fused if use_fused(backend, images.dtype) else reference
    return renderer.log_likelihood(images, parts)
