import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
from PIL import ExifTags, Image, PngImagePlugin
from support.image_files import noise, pixels, write_image

from tf_caps.data import load_images, load_inputs
from tf_caps.data.images import formats
from tf_caps.data.images.figures import as_batch
from tf_caps.errors import UsageError

COLOUR = noise(6, 10, 3)
GREY = noise(6, 10)
RGB = Image.fromarray(COLOUR)
PALETTE = Image.fromarray(np.arange(60, dtype=np.uint8).reshape(6, 10))
PALETTE.putpalette(COLOUR.tobytes())
# Flat blocks survive JPEG almost exactly.
BLOCKS = np.kron(noise(2, 3), np.ones((8, 8), np.uint8))


def read(path, shape):
    return pixels(load_inputs([str(path)], shape))[0]


def copies(folder, picture, name="a.png", **options):
    for index in range(3):
        write_image(folder / f"{index}{name}", picture, **options)
    return str(folder)


@pytest.mark.parametrize("shape", [(6, 10, 3), (4, 4, 3), (9, 5, 1), (6, 10, 1)])
@pytest.mark.parametrize(
    "name, picture, clean",
    [
        ("a.PNG", RGB, COLOUR),
        ("a.bmp", RGB, COLOUR),
        ("a.webp", RGB, COLOUR),
        ("a.tiff", RGB, COLOUR),
        ("palette.png", PALETTE, COLOUR),
        ("rgba.png", RGB.convert("RGBA"), COLOUR),
        ("cmyk.tif", RGB.convert("CMYK"), COLOUR),
        ("grey.png", GREY, GREY),
        ("grey-as-rgb.png", Image.fromarray(GREY).convert("RGB"), GREY),
        ("grey-alpha.png", Image.fromarray(GREY).convert("LA"), GREY),
        ("1-bit.png", GREY > 99, (GREY > 99).astype(np.uint8) * 255),
        ("16-bit.png", GREY.astype(np.uint16) * 257, GREY),
        ("16-bit.tif", (GREY.astype(np.uint16) << 8).astype(">u2"), GREY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_gives_the_pixels_of_the_plain_array(tmp_path, name, picture, clean, shape):
    np.savez(tmp_path / "clean.npz", x_train=clean[None])
    file = write_image(tmp_path / name, picture, lossless=True)
    np.testing.assert_array_equal(read(file, shape), read(tmp_path / "clean.npz", shape))


def test_16_bit_colour(tmp_path):
    (tmp_path / "a.png").write_bytes(tf.io.encode_png(COLOUR.astype(np.uint16) * 257).numpy())
    np.testing.assert_array_equal(read(tmp_path / "a.png", (6, 10, 3)), COLOUR)


@pytest.mark.parametrize("name, mode", [("a.JPG", "RGB"), ("a.jpeg", "CMYK"), ("a.webp", "RGB")])
def test_lossy_grey_pictures_stay_grey(tmp_path, name, mode):
    picture = Image.fromarray(BLOCKS).convert("RGB").convert(mode)
    data = load_images(copies(tmp_path, picture, name, quality=100))
    assert data.train.image_shape == (16, 24, 1)
    np.testing.assert_allclose(pixels(data.train)[0, ..., 0], BLOCKS.astype(int), atol=3)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize("orientation, turns", [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, name, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = np.rot90(np.stack([BLOCKS] * 3, -1), turns)
    data = load_images(copies(tmp_path, stored, name, exif=exif, quality=100, lossless=True))
    np.testing.assert_allclose(pixels(data.train)[0, ..., 0], BLOCKS.astype(int), atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tag_of_the_wrong_type_does_not_stop_the_turn(tmp_path, orientation):
    """The resolution is text here, where EXIF has a fraction."""
    tags = struct.pack("<HHII", 274, 3, 1, orientation) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    file = write_image(tmp_path / "a.jpg", BLOCKS, exif=exif, quality=100)
    flips = [BLOCKS, BLOCKS[:, ::-1], BLOCKS[::-1, ::-1], BLOCKS[::-1]]
    expected = [*flips, *(flips[n].T for n in (0, 3, 2, 1))][orientation - 1]
    np.testing.assert_allclose(read(file, (*expected.shape, 1))[..., 0], expected + 0.0, atol=1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_exif_that_is_no_exif_is_passed_over(tmp_path, name):
    file = write_image(
        tmp_path / name, BLOCKS, exif=b"Exif\0\0rubbish!!", quality=100, lossless=True
    )
    np.testing.assert_allclose(read(file, (16, 24, 1))[..., 0], BLOCKS + 0.0, atol=1)


def test_a_phones_heic_is_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright = np.kron(BLOCKS, np.ones((4, 4), np.uint8))
    file = write_image(tmp_path / "a.HEIC", np.rot90(upright), exif=exif.tobytes(), quality=-1)
    assert load_inputs([str(tmp_path)], (64, 96, 1)).names == [file]
    np.testing.assert_allclose(read(file, (64, 96, 1))[..., 0], upright + 0.0, atol=2)


@pytest.mark.filterwarnings("error")
def test_a_jpeg_of_108_megapixels(tmp_path):
    picture = Image.new("L", (12_000, 9_000), 40)
    picture.paste(200, (6_000, 0, 12_000, 9_000))
    file = write_image(tmp_path / "a.jpg", picture)
    assert read(file, (3, 4, 1))[1, [0, 3], 0].tolist() == [40, 200]
    assert as_batch(picture).shape == (1, 4_500, 6_000, 1)


def test_16_bit_grey_with_alpha(tmp_path):
    ink = np.array([[[0, 65535], [0, 13107], [65535, 0]]], np.uint16)
    (tmp_path / "a.png").write_bytes(tf.io.encode_png(ink).numpy())
    assert read(tmp_path / "a.png", (1, 3, 1)).ravel().tolist() == [0, 204, 255]


def test_transparency_lies_on_white(tmp_path):
    black_ink = np.array([[[0, 0, 0, 255], [0, 0, 0, 51], [0, 0, 0, 0]]], np.uint8)
    file = write_image(tmp_path / "a.png", black_ink)
    assert read(file, (1, 3, 1)).ravel().tolist() == [0, 204, 255]


@pytest.mark.parametrize("shape", [(7, 9, 3), (7, 9, 1), (50, 40, 3)])
def test_conversion_agrees_with_tensorflow_up_to_rounding(tmp_path, shape):
    photo = noise(20, 31, 3)
    expected = tf.image.resize(photo, shape[:2], antialias=True)
    expected = tf.image.rgb_to_grayscale(expected) if shape[2] == 1 else expected
    actual = read(write_image(tmp_path / "a.png", photo), shape)
    np.testing.assert_allclose(actual, expected, atol=1.5)


@pytest.mark.parametrize(
    "sizes, expected",
    [
        ([(12, 20)] * 3, (12, 20)),
        ([(96, 128)] * 3, (24, 32)),
        ([(400, 2)] * 3, (32, 1)),
        ([(5, 5), (28, 28), (28, 28), (28, 28), (300, 100)], (28, 28)),
    ],
)
def test_the_size_is_the_median_scaled_to_fit(tmp_path, sizes, expected):
    for index, size in enumerate(sizes):
        write_image(tmp_path / f"{index}.png", noise(*size))
    assert load_images(str(tmp_path)).train.image_shape == (*expected, 1)


def test_one_colour_image_makes_three_channels(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.stack([np.stack([GREY] * 3, -1)] * 300 + [COLOUR]))
    assert load_images(str(tmp_path / "a.npz")).test.image_shape == (6, 10, 3)


def test_a_given_shape_or_side_wins(tmp_path):
    folder = copies(tmp_path, GREY)
    assert load_images(folder, image_shape=(8, 8, 3)).test.image_shape == (8, 8, 3)
    assert load_images(folder, max_side=5).test.image_shape == (3, 5, 1)
    with pytest.raises(UsageError, match="1 or 3 channels"):
        load_images(folder, image_shape=(8, 8, 2))
    with pytest.raises(UsageError, match="at least 1"):
        load_images(folder, max_side=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [14_500, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    file = tmp_path / "huge.png"
    write_image(file, GREY)
    png = file.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    file.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(UsageError, match=r"huge\.png.*limit of 210,000,000 pixels"):
        read(file, (6, 10, 1))


@pytest.mark.parametrize("name", ["a.gif", "a.pgm", "a.jp2", "a.tga", "a.pcx", "a.avif"])
def test_whatever_pillow_reads_is_read(tmp_path, name):
    if name[1:] not in Image.registered_extensions():
        pytest.skip("this Pillow is too old for it")
    data = load_images(copies(tmp_path, BLOCKS, name, quality=100))
    np.testing.assert_allclose(pixels(data.train)[0, ..., 0], BLOCKS.astype(int), atol=2)


def test_what_it_cannot_read_is_reported_and_other_files_are_named(tmp_path, caplog):
    (tmp_path / "notes.txt").write_text("by me")
    with caplog.at_level("INFO"):
        load_images(copies(tmp_path, GREY))
    assert "one file of another kind" in caplog.text and "notes.txt" in caplog.text
    (tmp_path / "a.heic").write_bytes(b"....ftypheic")
    with pytest.raises(UsageError, match=r"a\.heic \("):
        load_images(str(tmp_path))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_fewer_bits_in_16_take_one_range_from_the_whole_set(tmp_path, caplog, name, bits):
    bright, dim = GREY | 128, GREY // 8
    for number, levels in enumerate([bright, dim]):
        write_image(tmp_path / f"{number}{name}", levels.astype(np.uint16) << bits - 8)
    found = pixels(load_inputs([str(tmp_path)], (6, 10, 1)))
    np.testing.assert_array_equal(found[..., 0], [bright, dim])
    assert f"{2**bits - 1} for white. The setting pixel_range" in caplog.text


def test_12_bit_colour_and_floats(tmp_path):
    (tmp_path / "a.png").write_bytes(tf.io.encode_png(COLOUR.astype(np.uint16) << 4).numpy())
    np.testing.assert_array_equal(read(tmp_path / "a.png", (6, 10, 3)), COLOUR)
    floats = write_image(tmp_path / "b.tif", np.float32(GREY / 255))
    np.testing.assert_array_equal(read(floats, (6, 10, 1))[..., 0], GREY)


def test_a_light_glyph_on_transparency_lies_on_black(tmp_path):
    glyph = np.dstack([np.full((6, 10, 3), 255, np.uint8), GREY])
    np.testing.assert_array_equal(
        read(write_image(tmp_path / "a.png", glyph), (6, 10, 1))[..., 0], GREY
    )


def test_each_page_of_a_tiff_is_an_image_and_later_frames_are_named(tmp_path, caplog):
    first, *others = map(Image.fromarray, pages := noise(4, 6, 10))
    for name in ("a.tif", "b.gif"):
        first.save(tmp_path / name, save_all=True, append_images=others)
    found = load_inputs([str(tmp_path)], (6, 10, 1))
    assert [name.rpartition("/")[2] for name in found.names] == [
        *(f"a.tif[{n}]" for n in range(4)),
        "b.gif",
    ]
    np.testing.assert_array_equal(pixels(found)[:4, ..., 0], pages)
    assert "one animation's later frames" in caplog.text


def test_large_metadata_in_a_png(tmp_path):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", " " * 3_000_000, zip=True)
    file = write_image(tmp_path / "a.png", GREY, pnginfo=notes)
    np.testing.assert_array_equal(read(file, (6, 10, 1))[..., 0], GREY)


def test_a_large_jpeg_is_decoded_small_and_gives_the_same_thumbnail(tmp_path):
    file = write_image(tmp_path / "a.jpg", Image.fromarray(GREY).resize((1600, 960)))
    assert formats.decode((tmp_path / "a.jpg").read_bytes(), enough=100).size == (200, 120)
    expected = Image.open(file).resize((20, 12), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(read(file, (12, 20, 1))[..., 0], np.asarray(expected, int), atol=1)
