import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.image_files import noise, pixels

from tf_caps.data import load_inputs
from tf_caps.errors import UsageError

GREY, COLOUR, PAGES = noise(6, 10), noise(6, 10, 3), noise(10, 6, 10)
DEEP, DEEP_COLOUR = GREY * np.uint16(257), COLOUR * np.uint16(257)
TWELVE = COLOUR.astype(np.uint16) << 4
INDICES = np.arange(60, dtype=np.uint8).reshape(6, 10)
PALETTE = np.resize(DEEP_COLOUR, (256, 3)).T
RGB = {"photometric": "rgb"}


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(skip_unreadable=False, shape=(6, 10, 3)):
    return load_inputs(["a.tif"], shape, skip_unreadable)


def with_fourth(colours, value):
    return np.dstack([colours, np.full((6, 10), value, colours.dtype)])


FORMS = {
    "white is zero": (~GREY, {"photometric": "miniswhite"}, GREY),
    "white is zero, 16 bits": (~DEEP, {"photometric": "miniswhite"}, GREY),
    "white is zero, 1 bit": (GREY < 99, {"photometric": "miniswhite"}, (GREY >= 99) * 255),
    "4 bits": (GREY >> 4, {"bitspersample": 4}, (GREY >> 4) * 17),
    "12 bits, packed": (DEEP >> 4, {"bitspersample": 12}, GREY),
    "planar": (DEEP_COLOUR.transpose(2, 0, 1), RGB | {"planarconfig": "separate"}, COLOUR),
    "big-endian deflate": (DEEP, {"byteorder": ">", "compression": "zlib"}, GREY),
    "big-endian floats": (GREY / 255, {"byteorder": ">", "compression": "zlib"}, GREY),
    "LZW tiles": (COLOUR, {"compression": "lzw", "tile": (16, 16), "bigtiff": True}, COLOUR),
    "spare channel": (with_fourth(TWELVE, 0), RGB | {"extrasamples": ["unspecified"]}, COLOUR),
    "12 bits, alpha of 12": (with_fourth(TWELVE, 4095), RGB, COLOUR),
    "12 bits, alpha of 16": (with_fourth(TWELVE, 65535), RGB, COLOUR),
    "premultiplied": (
        with_fourth(np.full((6, 10, 3), 51, np.uint8), 153),
        RGB | {"extrasamples": ["assocalpha"]},
        np.full((6, 10), 51 + 102),
    ),
    "palette": (INDICES, {"photometric": "palette", "colormap": PALETTE}, COLOUR),
    "CMYK, 16 bits": (with_fourth(~DEEP_COLOUR, 0), {"photometric": "separated"}, COLOUR),
    "turned": (np.rot90(DEEP), {"extratags": [(274, "H", 1, 6)]}, GREY),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_pixels_that_it_shows(form):
    stored, options, expected = FORMS[form]
    tifffile.imwrite("a.tif", stored, **options)
    expected = np.broadcast_to(np.atleast_3d(expected), (6, 10, 3))
    np.testing.assert_array_equal(pixels(read())[0], expected)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *(("1", name) for name in ("group3", "group4", "tiff_ccitt", "packbits")),
        *((mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")),
        *((mode, "tiff_lzw") for mode in ("P", "YCbCr", "LAB", "LA")),
    ],
)
def test_what_libtiff_writes_is_read_as_libtiff_reads_it(mode, compression):
    picture = Image.fromarray(COLOUR).resize((40, 24), Image.Resampling.BILINEAR)
    picture.convert(mode).save("a.tif", compression=compression)
    with Image.open("a.tif") as written:
        expected = np.asarray(written.convert("RGB"), int)
    np.testing.assert_allclose(pixels(read(shape=(24, 40, 3)))[0], expected, atol=2)


def test_black_and_white_scans_whose_lzw_does_not_end_as_it_should(tmp_path):
    first, second = (Image.fromarray(each > 127) for each in PAGES[:2])
    first.save("a.tif", compression="tiff_lzw", save_all=True, append_images=[second])
    with tifffile.TiffFile("a.tif") as file:
        end = file.pages[1].dataoffsets[0] + file.pages[1].databytecounts[0]
    content = bytearray((tmp_path / "a.tif").read_bytes())
    content[end - 1] = 0xFF
    (tmp_path / "a.tif").write_bytes(content)
    np.testing.assert_array_equal(pixels(read())[..., 0], 255 * (PAGES[:2] > 127))


def write_pages():
    """With a mask and a preview after the first."""
    with tifffile.TiffWriter("a.tif") as file:
        for number, page in enumerate(PAGES):
            file.write(page, compression="zlib", metadata=None)
            if not number:
                file.write(page > 99, photometric="mask", subfiletype=4, metadata=None)
                file.write(page[::2, ::2], subfiletype=1, metadata=None)
    with tifffile.TiffFile("a.tif") as file:
        return [(page.offset, page.dataoffsets[0]) for page in file.pages]


def test_every_page_is_an_image_and_masks_and_previews_are_named(caplog):
    write_pages()
    np.testing.assert_array_equal(pixels(read())[..., 0], PAGES)
    assert "one file's masks and previews, a.tif" in caplog.text


def test_a_damaged_page_is_named_and_the_others_are_read(tmp_path):
    _, start = write_pages()[5]
    content = bytearray((tmp_path / "a.tif").read_bytes())
    content[start : start + 8] = bytes(8)
    (tmp_path / "a.tif").write_bytes(content)
    with pytest.raises(UsageError, match=r"Cannot read a\.tif\[5\]"):
        read()
    np.testing.assert_array_equal(pixels(read(True))[..., 0], np.delete(PAGES, 3, 0))


@pytest.mark.parametrize("further", [0, 20, 230], ids=["between pages", "in tags", "in pixels"])
def test_a_file_that_is_cut_short_says_so_and_keeps_its_whole_pages(tmp_path, further):
    start, _ = write_pages()[5]
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[: start + further])
    with pytest.raises(UsageError, match=r"a\.tif\[5\] \(.*cut short"):
        read()
    np.testing.assert_array_equal(pixels(read(True))[..., 0], PAGES[:3])


@pytest.mark.parametrize(
    ("stored", "options", "words"),
    [
        (noise(6, 10, 5), {"photometric": "minisblack", "planarconfig": "contig"}, "one grey"),
        (np.full((6, 10), np.nan, "float32"), {}, "NaN"),
        (PAGES, {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}, "ImageJ"),
    ],
)
def test_what_would_be_lost_is_refused(stored, options, words):
    tifffile.imwrite("a.tif", stored, **options)
    with pytest.raises(UsageError, match=rf"Cannot read a\.tif.*{words}"):
        read()


def test_the_bytes_that_are_read_grow_as_the_pages_do(monkeypatch):
    class Counted(io.BytesIO):
        reads = 0

        def read(self, *size):
            Counted.reads += 1
            return super().read(*size)

    monkeypatch.setattr(io, "BytesIO", Counted)
    counts = []
    for pages in (50, 400):
        tifffile.imwrite("a.tif", noise(pages, 6, 10))
        Counted.reads = 0
        assert len(read()) == pages
        counts.append(Counted.reads)
    assert 0 < counts[1] < 32 * counts[0]  # the square would give 64 times as many
