"""The renderer in stock TensorFlow ops: slow, but it runs on any device, under XLA and served."""

import math
from collections.abc import Callable, Sequence

import tensorflow as tf

from tf_caps.ops.parts import Parts, check_shapes

# custom_ops/pixel_math.h has the same three constants.
_SMALLEST_PROBABILITY = 1e-16
_LARGEST_COEFFICIENT = 1e6
_LOG_OF_ZERO = -1e30  # finite, so that sums and gradients stay finite

ImageSize = Sequence[int | tf.Tensor]


def render(templates: tf.Tensor, poses: tf.Tensor, image_size: ImageSize) -> tf.Tensor:
    """Warps templates [1|B,M,h,w,C] by poses [B,M,2,3] to [B,M,H,W,C]."""
    batch, parts = _dimensions(poses)[:2]
    template_batch, _, rows, columns, channels = _dimensions(templates)
    height, width = image_size
    dtype = templates.dtype

    to_texel = _pixel_to_texel(poses, (rows, columns), image_size)[..., None, None]
    x, y = _centred_range(width, dtype), _centred_range(height, dtype)[:, None]
    coefficients = (tf.unstack(row, 3, axis=2) for row in tf.unstack(to_texel, 2, axis=2))
    u, v = (a * x + (b * y + c) for a, b, c in coefficients)  # [B,M,H,W]

    # Cell (i, j) lies between padded texels i, i + 1 and j, j + 1. The last cell is all zeros,
    # and pixels outside the template are sent there.
    last_u, last_v = tf.cast(columns + 1, dtype), tf.cast(rows + 1, dtype)
    inside = (u >= 0) & (u < last_u) & (v >= 0) & (v < last_v)
    u, v = tf.where(inside, u, last_u), tf.where(inside, v, last_v)
    column, row = tf.stop_gradient(tf.floor(u)), tf.stop_gradient(tf.floor(v))
    cell = tf.cast(row, tf.int32) * (columns + 2) + tf.cast(column, tf.int32)  # [B,M,H,W]

    padded = tf.pad(templates, [[0, 0], [0, 0], [1, 2], [1, 2], [0, 0]])
    cells = (rows + 2) * (columns + 2)
    cell += cells * tf.range(parts)[:, None, None]
    cell += cells * parts * (tf.range(batch) % template_batch)[:, None, None, None]

    # One gather of all four corners takes half the time of four gathers.
    sides = (slice(None, -1), slice(1, None))
    corners = tf.stack([padded[:, :, i, j] for i in sides for j in sides], -2)
    corners = tf.gather(tf.reshape(corners, [template_batch * parts * cells, 4, channels]), cell)
    top_left, top_right, bottom_left, bottom_right = tf.unstack(corners, 4, axis=-2)
    right, down = (u - column)[..., None], (v - row)[..., None]
    top = top_left + right * (top_right - top_left)
    bottom = bottom_left + right * (bottom_right - bottom_left)
    return top + down * (bottom - top)


@tf.autograph.experimental.do_not_convert
def mixture_components(
    parts: Parts, image_size: ImageSize, render: Callable[..., tf.Tensor] = render
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns means [B,M+1,H,W,C] and unnormalised logits, with the background at index 0.

    The logits are [B,M+1,H,W,C] in the temperature variant and [B,M+1,H,W,1] in the others.
    `render` may be any function that does what this module's does.
    """
    check_shapes(**parts._asdict())
    if parts.mask is None:
        warped = render(parts.templates, parts.poses, image_size)
    else:
        layers = render(_with_mask(parts.templates, parts.mask), parts.poses, image_size)
        warped, mask = layers[..., :-1], layers[..., -1:]

    part_means = warped * parts.colors[:, :, None, None, :]
    means = _prepend(parts.background, part_means)
    log_presence = safe_log(parts.presence)[:, :, None, None, None]
    if parts.variant == "temperature":
        log_presence = _prepend(tf.zeros_like(parts.background), log_presence)
        return means, means / _per_example(parts.temperature) + log_presence
    log_mask = mask if parts.variant == "alpha" else safe_log(mask)
    return means, _prepend(parts.background_logit, log_mask + log_presence)


def log_likelihood(images: tf.Tensor, parts: Parts) -> tf.Tensor:
    """Returns the log-density [B] of images [B,H,W,C]."""
    _, height, width, channels = _dimensions(images)
    means, logits = mixture_components(parts, (height, width))
    errors = (images[:, None] - means) / _per_example(parts.scale)
    joint = tf.reduce_logsumexp(logits - 0.5 * tf.square(errors), axis=1)
    total = tf.reduce_sum(joint - tf.reduce_logsumexp(logits, axis=1), axis=[1, 2, 3])
    count = tf.cast(height * width * channels, images.dtype)
    return total - count * (tf.math.log(parts.scale) + 0.5 * math.log(2 * math.pi))


def _pixel_to_texel(poses: tf.Tensor, template_size: ImageSize, image_size: ImageSize) -> tf.Tensor:
    """Inverts poses into maps [B,M,2,3] from centred pixels to texels of the padded template.

    A pose with no usable inverse sends every pixel outside the template, and gets no gradient.
    """
    rows, columns, height, width = (tf.cast(n, tf.float64) for n in (*template_size, *image_size))
    radius_u, radius_v = (columns - 1) / 2, (rows - 1) / 2
    step_x, step_y = 2 / tf.maximum(width - 1, 1), 2 / tf.maximum(height - 1, 1)

    def invert(matrices: tf.Tensor) -> tf.Tensor:
        (a, b, x), (c, d, y) = (tf.unstack(row, 3, -1) for row in tf.unstack(matrices, 2, -2))
        determinant = a * d - b * c
        u = tf.stack([d * step_x, -b * step_y, b * y - d * x], -1) * radius_u
        v = tf.stack([-c * step_x, a * step_y, c * x - a * y], -1) * radius_v
        centre = tf.stack([[0, 0, radius_u + 1], [0, 0, radius_v + 1]])
        return tf.stack([u, v], -2) / determinant[..., None, None] + centre

    # In float64 the determinant of a float32 matrix neither overflows nor cancels.
    exact = tf.cast(poses, tf.float64)
    small = tf.abs(invert(tf.stop_gradient(exact))) <= _LARGEST_COEFFICIENT
    usable = tf.reduce_all(small, axis=[-2, -1], keepdims=True)
    inverse = invert(tf.where(usable, exact, tf.eye(2, 3, dtype=tf.float64)))
    nowhere = tf.constant([[0, 0, -1], [0, 0, -1]], tf.float64)
    return tf.cast(tf.where(usable, inverse, nowhere), poses.dtype)


def _dimensions(tensor: tf.Tensor) -> list[int | tf.Tensor]:
    """The size of each axis: an integer where it is known, so that static shapes survive."""
    return [tf.shape(tensor)[i] if size is None else size for i, size in enumerate(tensor.shape)]


def _centred_range(count: int | tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(2 * tf.range(count) - (count - 1), dtype) / 2


def _with_mask(templates: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Appends the mask as one more channel. Either may be shared by the batch."""
    mask = mask[..., None]
    return tf.concat(
        [templates + tf.zeros_like(mask), mask + tf.zeros_like(templates[..., :1])], -1
    )


def _per_example(values: tf.Tensor) -> tf.Tensor:
    return values[:, None, None, None, None]


def _prepend(background: tf.Tensor, components: tf.Tensor) -> tf.Tensor:
    batch, _, *rest = _dimensions(components)
    return tf.concat([tf.broadcast_to(_per_example(background), [batch, 1, *rest]), components], 1)


def safe_log(probability: tf.Tensor) -> tf.Tensor:
    """The logarithm, but hugely negative and without a gradient under 1e-16."""
    absent = probability < _SMALLEST_PROBABILITY
    log = tf.math.log(tf.where(absent, tf.ones_like(probability), probability))
    return tf.where(absent, tf.constant(_LOG_OF_ZERO, probability.dtype), log)
