"""Image files as `predict` reads them, in stock ops. What they cannot match, they refuse."""

import base64

import tensorflow as tf

from tf_caps.data import limits
from tf_caps.data.images.levels import DEPTHS
from tf_caps.data.reading import Range

#: A black PNG file of 2x2 pixels.
BLANK = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAAAAABX3VL4AAAADklEQVR4nGNgYGBgYAAAAAYAAXKCmeoAAAAASUVORK5CYII="
)

_ORIENTATION = 0x0112
_EXIF_HEADERS = (b"II*\0\x08\0\0\0", b"MM\0*\0\0\0\x08")
# The orientation entry up to its value, in either byte order: tag, type SHORT and count 1.
_ENTRIES = (b"\x12\x01\x03\0\x01\0\0\0", b"\x01\x12\0\x03\0\0\0\x01")
_PACKED_METADATA = (b"Raw profile type exif", b"XML:com.adobe.xmp\0\x01")
_MOST_ENTRIES = 100
# A BMP file's masks of red, green, blue and alpha, for the one order that TensorFlow assumes.
_BMP_MASKS = bytes.fromhex("0000ff00 00ff0000 ff000000 000000ff")


def picture(content: tf.Tensor, item: tf.Tensor, pixel_range: Range | None = None) -> tf.Tensor:
    """The upright picture in one file, as float32 [1,h,w,1 to 4]. Errors name it as `item`."""
    head = _bytes(content, 1200)

    def starts(magic: bytes, at: int = 0) -> tf.Tensor:
        return tf.reduce_all(head[at : at + len(magic)] == list(magic))

    is_jpeg, is_png, is_bmp, is_gif = map(starts, (b"\xff\xd8", b"\x89PNG", b"BM", b"GIF8"))
    is_plain_bmp = tf.reduce_any(head[28] == [8, 24, 32]) & (head[30] == 0) & (head[14] >= 40)
    is_clear_bmp = starts(b"\x20\0\x03", 28) & (head[14] >= 56) & starts(_BMP_MASKS, 54)
    is_clear_gif = _after(content, b"\x21\xf9\x04", 1)[0] % 2 == 1
    orientation, is_known = _orientation(content)
    sides = tf.cond(
        is_jpeg,
        lambda: tf.io.extract_jpeg_shape(content)[:2],
        lambda: tf.where(is_png, _numbers(head[16:24], 4), _numbers(head[9:5:-1], 2)),
    )
    is_huge = tf.reduce_prod(tf.cast(sides, tf.float64)) > limits.MAX_PIXELS
    faults = {
        f"has over {limits.MAX_PIXELS:,} pixels": is_huge & (is_jpeg | is_png | is_gif),
        "is not a PNG, JPEG, WebP, BMP or GIF file": ~(
            is_jpeg | is_png | is_bmp | is_gif | starts(b"WEBP", 8)
        ),
        "is a WebP file, which this TensorFlow is too old to read": starts(b"WEBP", 8)
        & (not hasattr(tf.io, "decode_webp")),
        "is cut short": (is_png & ~_holds(content, b"IEND"))
        | (is_jpeg & ~_holds(content, b"\xff\xd9")),
        "is a kind of BMP or GIF that only `predict` reads": (
            is_bmp & ~is_plain_bmp & ~is_clear_bmp
        )
        | (is_gif & is_clear_gif),
        "may be turned by metadata that only `predict` reads": ~is_known,
    }
    checks = [
        tf.debugging.Assert(
            ~is_so,
            [tf.strings.format(f"image_bytes[{{}}] {fault}. Send a plain PNG or JPEG.", item)],
        )
        for fault, is_so in faults.items()
    ]
    with tf.control_dependencies(checks):
        pixels = tf.switch_case(
            tf.argmax(
                tf.cast([is_jpeg, is_png, is_bmp, True], tf.int32) * [4, 3, 2, 1], 0, tf.int32
            ),
            [
                # Pillow's method; the default is a faster one that differs by several levels.
                lambda: tf.io.decode_jpeg(content, channels=3, dct_method="INTEGER_ACCURATE"),
                lambda: _png(content, head, pixel_range),
                lambda: _bmp(content, head, is_clear_bmp),
                lambda: tf.io.decode_image(content, expand_animations=False),
            ],
        )
    upright = _upright(tf.ensure_shape(pixels, [None] * 3), orientation)
    return tf.cast(upright[None], tf.float32) / 255


def _png(content: tf.Tensor, head: tf.Tensor, pixel_range: Range | None) -> tf.Tensor:
    def shallow() -> tf.Tensor:
        is_opaque = tf.reduce_any(head[25] == [0, 2]) & ~_holds(content, b"tRNS")
        return tf.cond(
            is_opaque, lambda: tf.io.decode_png(content), lambda: tf.io.decode_png(content, 4)
        )

    def deep() -> tf.Tensor:
        """As `levels.choose_range` would for this file alone."""
        pixels = tf.cast(tf.io.decode_png(content, 4, tf.uint16), tf.float32)
        brightest, whites = tf.reduce_max(pixels[..., :3]), [2.0**bits - 1 for bits in DEPTHS]
        levels = tf.stack([0.0, tf.reduce_min(tf.where(brightest <= whites, whites, whites[-1]))])
        if pixel_range:
            low, high = map(float, pixel_range)
            levels = tf.where(brightest - low > 2 * (high - low), levels, [low, high])
        colours = (pixels[..., :3] - levels[0]) * (256 / (levels[1] - levels[0] + 1))
        both = tf.concat([colours, pixels[..., 3:] / 256], -1)
        return tf.cast(tf.clip_by_value(both, 0, 255), tf.uint8)

    is_grey_with_alpha = head[25] == 4  # Pillow keeps its high bytes
    return tf.cond((head[24] == 16) & ~is_grey_with_alpha, deep, shallow)


def _bmp(content: tf.Tensor, head: tf.Tensor, has_alpha: tf.Tensor) -> tf.Tensor:
    """TensorFlow gives the indices of a palette as grey, and a spare fourth byte as alpha."""
    pixels = tf.io.decode_bmp(content)

    def looked_up() -> tf.Tensor:
        places = 14 + head[14] + 4 * tf.cast(pixels, tf.int32) + [2, 1, 0]
        return tf.cast(tf.gather(head, places), tf.uint8)

    return tf.cond(head[28] == 8, looked_up, lambda: pixels[..., : tf.where(has_alpha, 4, 3)])


def _orientation(content: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """From 1 to 8, or 0; and whether that is sure. It is EXIF's first table's, or else XMP's."""
    little, big = (_after(content, header, 2 + 12 * _MOST_ENTRIES) for header in _EXIF_HEADERS)
    lengths = [tf.strings.length(_split(content, header)[0]) for header in _EXIF_HEADERS]
    is_big = lengths[1] < lengths[0]
    pairs = tf.reshape(tf.where(is_big, big, little), [-1, 2])
    words = tf.reduce_sum(pairs * tf.where(is_big, [256, 1], [1, 256]), 1)
    entries = tf.reshape(words[1:], [_MOST_ENTRIES, 6])
    is_entry = (entries[:, 0] == _ORIENTATION) & (tf.range(_MOST_ENTRIES) < words[0])
    in_exif = tf.reduce_max(tf.where(is_entry, tf.maximum(entries[:, 4], entries[:, 5]), 0))
    digits = [_after(content, b"tiff:Orientation" + mark, 1)[0] for mark in (b'="', b">")]
    is_elsewhere = (words[0] == 0) & tf.reduce_any([_holds(content, each) for each in _ENTRIES])
    is_packed = tf.reduce_any([_holds(content, each) for each in _PACKED_METADATA])
    orientation = tf.where(in_exif > 0, in_exif, tf.reduce_max(digits) - ord("0"))
    return orientation, (in_exif > 0) | ~(is_elsewhere | is_packed)


def _split(content: tf.Tensor, mark: bytes) -> tf.Tensor:
    """What stands before the first `mark`, and after. Appending one makes sure of both."""
    return tf.strings.split(content + mark, mark, maxsplit=1)


def _holds(content: tf.Tensor, mark: bytes) -> tf.Tensor:
    return _split(content, mark)[1] != b""


def _after(content: tf.Tensor, mark: bytes, count: int) -> tf.Tensor:
    return _bytes(_split(content, mark)[1], count)


def _bytes(content: tf.Tensor, count: int) -> tf.Tensor:
    """The first `count` as int32, with zeros beyond the end."""
    return tf.cast(tf.io.decode_raw(content, tf.uint8, fixed_length=count), tf.int32)


def _numbers(digits: tf.Tensor, width: int) -> tf.Tensor:
    """Of bytes, `width` at a time with the highest first."""
    return tf.reduce_sum(tf.reshape(digits, [-1, width]) * 256 ** tf.range(width)[::-1], 1)


def _upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def is_among(*values: int) -> tf.Tensor:
        return tf.reduce_any(tf.equal(orientation, values))

    pixels = tf.transpose(pixels, tf.where(is_among(5, 6, 7, 8), [1, 0, 2], [0, 1, 2]))
    flipped_axes = tf.where([is_among(3, 4, 7, 8), is_among(2, 3, 6, 7)])[:, 0]
    return tf.ensure_shape(tf.reverse(pixels, flipped_axes), [None] * 3)
