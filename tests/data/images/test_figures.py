"""A data set's ground is decided once, and its splits hold what the model will see."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.figures import drawn, write_photographs

from tf_caps.data import load_images
from tf_caps.data.images.figures import Cut, load_figures
from tf_caps.figure import Framing


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    return str(write_photographs(tmp_path_factory.mktemp("photographs"), 18))


@pytest.fixture
def textures(tmp_path):
    np.savez(tmp_path / "t.npz", x=np.random.default_rng(0).integers(0, 256, (20, 16, 16, 3)))
    return str(tmp_path / "t.npz")


def pixels(data):
    return data.train.read(np.arange(len(data.train)))


def lines_on_ground(caplog):
    return [line for line in caplog.messages if "ground" in line]


def test_figures_on_paper_are_cut_from_the_files_and_one_line_says_so(photographs, caplog):
    with caplog.at_level("INFO"):
        data = load_figures(photographs, "auto")
    (line,) = lines_on_ground(caplog)
    assert line.startswith("18 of 18 sampled pictures have a plain ground, so each figure is cut")
    assert data.test.names == load_images(photographs).test.names
    for index, name in enumerate(data.test.names):
        picture = np.asarray(Image.open(name))
        np.testing.assert_array_equal(*data.test.originals([index]), picture)
        np.testing.assert_array_equal(
            data.test.read([index]), Framing((32, 32, 1)).view(picture[None])
        )


def test_scenes_are_left_alone_and_one_line_says_so(textures, caplog):
    with caplog.at_level("INFO"):
        data = load_figures(textures, "auto")
    (line,) = lines_on_ground(caplog)
    assert line.startswith("0 of 20 sampled pictures have a plain ground, so all are used whole")
    np.testing.assert_array_equal(pixels(data), pixels(load_images(textures)))


def test_a_picture_that_has_gone_is_shown_blank_and_the_others_in_order(tmp_path, caplog):
    train = load_figures(str(write_photographs(tmp_path, 9)), "plain").train
    Path(train.names[1]).unlink()
    last, gone, first = train.originals([3, 1, 0])
    assert (last.size, first.size) == tuple(Image.open(train.names[i]).size for i in (3, 0))
    assert np.ptp(gone) == 0 and f"Cannot read {train.names[1]} again" in caplog.text


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 1)])
def test_a_picture_of_one_pixel_or_one_line_is_a_blank_figure(size):
    view = Cut(Framing((32, 32, 1)), traced=False).picture(Image.new("L", size, "white"))
    np.testing.assert_array_equal(view, np.zeros((32, 32, 1)))


def test_deslant_is_said_to_be_idle_once_scenes_are_found(textures, caplog):
    load_figures(textures, "auto", deslant=True)
    assert "not set upright" in caplog.text


def test_the_setting_overrides_either_way(photographs, textures, caplog):
    assert load_figures(textures, "plain").train.is_framed
    assert "Only 0 of 20 sampled pictures have a plain ground" in caplog.text
    whole = load_figures(photographs, "scene")
    np.testing.assert_array_equal(pixels(whole), pixels(load_images(photographs)))


def test_coloured_figures_on_black_keep_their_colour_and_their_size(tmp_path):
    ring = drawn("ring", (20, 24), (10, 12), 6)
    np.savez(tmp_path / "c.npz", x=ring[..., None] * np.eye(3)[np.arange(9) % 3, None, None])
    assert load_figures(str(tmp_path / "c.npz"), "auto").train.image_shape == (20, 24, 3)
