"""What `tf_caps.data` does to a picture, in stock ops that can run inside an exported graph."""

import tensorflow as tf

Shape = tuple[int, int, int]

_LUMA = (0.299, 0.587, 0.114)

# The EXIF orientation entry up to its value, in either byte order: tag, type SHORT and count 1.
_ORIENTATION_ENTRIES = (
    b"\x01\x12\x00\x03\x00\x00\x00\x01\x00",
    b"\x12\x01\x03\x00\x01\x00\x00\x00",
)


def fit(images: tf.Tensor, shape: Shape, centre_square: bool = False) -> tf.Tensor:
    """Converts `images` [B,h,w,c] in [0, 1], grey or RGB, with or without alpha, to [B,*shape]."""
    height, width, channels = shape
    if centre_square:
        sides = tf.shape(images)[1:3]
        side = tf.reduce_min(sides)
        top, left = tf.unstack((sides - side) // 2)
        images = images[:, top : top + side, left : left + side]
    plain = on_white(images)
    resized = tf.image.resize(plain, (height, width), "bilinear", antialias=True)
    rgb = tf.broadcast_to(resized, [tf.shape(images)[0], height, width, 3])
    if channels == 3:
        return rgb
    grey = tf.reduce_sum(rgb * _LUMA, axis=-1, keepdims=True)
    return tf.where(tf.shape(plain)[-1] == 1, rgb[..., :1], grey)


def on_white(images: tf.Tensor) -> tf.Tensor:
    """`images` [B,h,w,1 to 4] as grey or RGB, with white behind whatever was transparent."""
    channels = tf.shape(images)[-1]
    tf.debugging.assert_less_equal(
        channels, 4, "Images must have shape [batch, height, width, 1 to 4 channels]."
    )
    alpha = tf.where(channels % 2 == 0, images[..., -1:], 1.0)
    return images[..., : tf.where(channels < 3, 1, 3)] * alpha + (1 - alpha)


def require_unit_range(images: tf.Tensor) -> None:
    """Fails the request: pixels from 0 to 255 would give answers that only look valid."""
    in_range = tf.reduce_all((images > -1e-3) & (images < 1 + 1e-3))
    tf.debugging.Assert(in_range, ["Pixels must lie in [0, 1]. Divide 8-bit values by 255."])


def decode(files: tf.Tensor, shape: Shape, centre_square: bool = False) -> tf.Tensor:
    """The pictures in encoded `files` [B], each upright and converted, as float32 [B,*shape]."""

    def decode_one(content: tf.Tensor) -> tf.Tensor:
        return tf.round(fit(picture(content), shape, centre_square)[0] * 255) / 255

    return tf.map_fn(decode_one, files, fn_output_signature=tf.TensorSpec(shape, tf.float32))


def picture(content: tf.Tensor) -> tf.Tensor:
    """The upright picture in one encoded file, as float32 [1,h,w,1 to 4]."""
    pixels = tf.cond(
        tf.io.is_jpeg(content),
        # Pillow's method; the default is a faster one that differs by several levels.
        lambda: tf.io.decode_jpeg(content, channels=3, dct_method="INTEGER_ACCURATE"),
        lambda: tf.io.decode_image(content, expand_animations=False),
    )
    upright = _upright(tf.ensure_shape(pixels, [None] * 3), _orientation(content))
    return tf.cast(upright[None], tf.float32) / 255


def _orientation(content: tf.Tensor) -> tf.Tensor:
    """The EXIF orientation from 1 to 8, or 0. No stock op reads EXIF, so its entry is sought."""
    found = []
    for entry in _ORIENTATION_ENTRIES:
        # With the entry appended there is always a second piece, and its first byte is 0.
        rest = tf.strings.split(content + entry + b"\0", entry, maxsplit=1)[1]
        found.append(tf.io.decode_raw(rest, tf.uint8, fixed_length=1)[0])
    return tf.reduce_max(tf.cast(found, tf.int32))


def _upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def is_among(*values: int) -> tf.Tensor:
        return tf.reduce_any(tf.equal(orientation, values))

    pixels = tf.transpose(pixels, tf.where(is_among(5, 6, 7, 8), [1, 0, 2], [0, 1, 2]))
    flipped_axes = tf.where([is_among(3, 4, 7, 8), is_among(2, 3, 6, 7)])[:, 0]
    return tf.ensure_shape(tf.reverse(pixels, flipped_axes), [None] * 3)
