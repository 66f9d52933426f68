"""What `tf_caps.data` does to a picture, in stock ops that can run inside an exported graph."""

import tensorflow as tf

from tf_caps.data.images.pictures import PALEST_ON_WHITE
from tf_caps.data.reading import Range
from tf_caps.serving import files

Shape = tuple[int, int, int]

_LUMA = (0.299, 0.587, 0.114)


def fit(
    images: tf.Tensor, shape: Shape, centre_square: bool = False, method: str = "bilinear"
) -> tf.Tensor:
    """Converts `images` [B,h,w,c] in [0, 1], grey or RGB, with or without alpha, to [B,*shape]."""
    height, width, channels = shape
    if centre_square:
        sides = tf.shape(images)[1:3]
        side = tf.reduce_min(sides)
        top, left = tf.unstack((sides - side) // 2)
        images = images[:, top : top + side, left : left + side]
    plain = opaque(images)
    resized = tf.clip_by_value(
        tf.image.resize(plain, (height, width), method, antialias=True), 0, 1
    )
    rgb = tf.broadcast_to(resized, [tf.shape(images)[0], height, width, 3])
    if channels == 3:
        return rgb
    grey = tf.reduce_sum(rgb * _LUMA, axis=-1, keepdims=True)
    return tf.where(tf.shape(plain)[-1] == 1, rgb[..., :1], grey)


def opaque(images: tf.Tensor) -> tf.Tensor:
    """`images` [B,h,w,1 to 4] as grey or RGB, on white, or on black if they are all pale."""
    channels = tf.shape(images)[-1]
    advice = "Images must have shape [batch, height, width, 1 to 4 channels]."
    with tf.control_dependencies([tf.debugging.assert_less_equal(channels, 4, advice)]):
        images = tf.identity(images)

    def on_paper() -> tf.Tensor:
        alpha = images[..., -1:]
        on_black = images[..., :-1] * alpha
        grey = tf.reduce_sum((on_black + 1 - alpha) * _LUMA, -1, keepdims=True)
        is_pale = tf.reduce_min(grey, [1, 2], keepdims=True) >= (PALEST_ON_WHITE - 0.5) / 255
        is_there = tf.reduce_max(alpha, [1, 2], keepdims=True) > 0
        return on_black + tf.where(is_pale & is_there, 0.0, 1 - alpha)

    return tf.cond(channels % 2 == 0, on_paper, lambda: images)


def require_unit_range(images: tf.Tensor) -> None:
    """Fails the request: pixels from 0 to 255 would give answers that only look valid."""
    in_range = tf.reduce_all((images > -1e-3) & (images < 1 + 1e-3))
    tf.debugging.Assert(in_range, ["Pixels must lie in [0, 1]. Divide 8-bit values by 255."])


def decode(
    contents: tf.Tensor,
    shape: Shape,
    centre_square: bool = False,
    pixel_range: Range | None = None,
    method: str = "bilinear",
) -> tf.Tensor:
    """The pictures in encoded files [B], each upright and converted, as float32 [B,*shape]."""

    def decode_one(item: tf.Tensor) -> tf.Tensor:
        picture = files.picture(contents[item], item, pixel_range)
        return tf.round(fit(picture, shape, centre_square, method)[0] * 255) / 255

    items = tf.range(tf.size(contents))
    return tf.map_fn(decode_one, items, fn_output_signature=tf.TensorSpec(shape, tf.float32))
