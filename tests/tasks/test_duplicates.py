import io

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageOps

from tf_caps.data import load_images
from tf_caps.tasks import duplicates


@pytest.fixture(scope="module")
def digits():
    pixels = np.uint8(255 - 255 * load_images("mnist-5k").test.read(range(1000))[..., 0])
    return list(map(Image.fromarray, pixels))


def groups(pictures):
    sketches = np.array(list(map(duplicates.sketch, pictures)))
    areas = [each.width * each.height for each in pictures]
    return duplicates.groups_of_copies(sketches, areas, pictures.__getitem__)


def saved_again(picture, scale=1.0):
    size = round(scale * picture.width), round(scale * picture.height)
    picture.resize(size).save(file := io.BytesIO(), "JPEG", quality=70)
    return Image.open(file)


def screenshot(digit):
    picture = Image.new("RGB", (400, 700), "white")
    ImageDraw.Draw(picture).rectangle((0, 0, 400, 80), "navy")
    picture.paste(digit, (200, 300))
    return picture


@pytest.mark.parametrize(
    "framed, count",
    [
        (Image.Image.copy, 1000),
        (lambda digit: ImageOps.expand(digit, 150, 255), 50),
        (screenshot, 6),
    ],
)
def test_copies_are_found_and_different_digits_are_none(digits, framed, count):
    pictures = [framed(digit) for digit in digits[:count]]
    first, second, third, *_ = pictures
    pictures += [first.copy(), saved_again(first), saved_again(second, 0.6), saved_again(third, 2)]
    assert groups(pictures) == [[0, count, count + 1], [1, count + 2], [count + 3, 2]]


def test_a_photograph_is_no_copy_of_its_mirror_image_or_of_other_colours():
    photo = Image.fromarray(skimage.data.chelsea())
    others = [
        ImageOps.mirror(photo),
        photo.convert("L"),
        Image.new("L", (9, 9)),
        Image.new("L", (9, 9), 255),
    ]
    assert groups([photo, *others, saved_again(photo, 0.3)]) == [[0, 5]]


def test_the_work_grows_with_the_number_of_pictures_and_not_of_pairs(monkeypatch):
    pairs, pdist = [], duplicates.pdist
    monkeypatch.setattr(
        duplicates, "pdist", lambda rows: pairs.append(len(rows) ** 2) or pdist(rows)
    )
    random = np.random.default_rng(0)
    sketches = random.normal(0, 1 / 8, (4000, 2, 64))
    sketches[-100:] = sketches[:100] + random.normal(0, 0.02 / 8, (100, 2, 64))
    found = duplicates.groups_of_copies(sketches, [1] * 4000, lambda _: Image.new("L", (1, 1)))
    assert found == [[row, 3900 + row] for row in range(100)]
    assert sum(pairs) < 3000 * len(sketches)
