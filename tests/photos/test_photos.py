import socket
import sys

import numpy as np
import pytest
import skimage.data
from PIL import ExifTags, Image, ImageOps
from support.image_files import noise, write_image

from tf_caps.data import load_unlabelled_faces
from tf_caps.errors import UsageError
from tf_caps.photos import read_photos
from tf_caps.photos.face_finder import face_finder

SIZE = 32
ASTRONAUT = Image.fromarray(skimage.data.astronaut())
PORTRAIT = ASTRONAUT.crop((100, 0, 356, 300))
BLANK = Image.new("RGB", (60, 40), "white")


def read(path, picture, **options):
    (photo,) = read_photos([write_image(path, picture, **options)], SIZE)
    return photo


def distance(one, other):
    """Framing that is off by one pixel of `SIZE` gives the astronaut about 0.07."""
    return np.abs(one - other).mean()


@pytest.fixture(scope="module")
def face(tmp_path_factory):
    return read(tmp_path_factory.mktemp("photos") / "astronaut.png", ASTRONAUT).face


@pytest.fixture
def fresh_finder():
    face_finder.cache_clear()


@pytest.fixture
def without_the_extra(fresh_finder, monkeypatch):
    monkeypatch.setitem(sys.modules, "mtcnn", None)


def test_the_landmarks_are_the_eyes_nose_and_mouth():
    (landmarks,) = face_finder().find(ASTRONAUT)
    # Read off an enlargement of the picture.
    expected = [203.5 + 101j, 246.5 + 103.5j, 224 + 127j, 203 + 140j, 244 + 141.5j]
    np.testing.assert_allclose(landmarks, expected, atol=4)


@pytest.mark.parametrize(
    "picture",
    [
        ASTRONAUT.rotate(35, Image.Resampling.BICUBIC, expand=True),
        ASTRONAUT.resize((100, 100)),
        PORTRAIT.resize((2048, 2400), Image.Resampling.NEAREST),
        ASTRONAUT.convert("CMYK"),
        ASTRONAUT.convert("RGBA"),
    ],
    ids=["tilted", "tiny", "large", "CMYK", "RGBA"],
)
def test_every_form_of_a_photo_gives_the_same_face(tmp_path, face, picture):
    photo = read(tmp_path / "photo.tif", picture)
    assert (photo.face.shape, photo.face.dtype) == ((SIZE, SIZE, 3), np.float32)
    assert distance(photo.face, face) < 0.025
    np.testing.assert_array_equal(photo.with_face(face, face), picture.convert("RGB"))


def test_a_grey_photo_takes_the_brightness_of_an_edit_and_stays_grey(tmp_path, face):
    photo = read(tmp_path / "grey.png", ASTRONAUT.convert("L"))
    assert distance(photo.face, (face @ [0.299, 0.587, 0.114])[..., None]) < 0.025
    edited = np.asarray(photo.with_face(photo.face - [0, 0, 0.2], photo.face), int)
    nose = ASTRONAUT.convert("L").getpixel((224, 127))
    assert not np.ptp(edited, axis=2).any() and edited[127, 224, 0] == nose - round(51 * 0.114)
    np.testing.assert_array_equal(
        edited[230:], ASTRONAUT.convert("L").convert("RGB").crop((0, 230, 512, 512))
    )


def test_a_photo_that_exif_turns_comes_back_upright(tmp_path, face):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = read(tmp_path / "phone.jpg", PORTRAIT.rotate(90, expand=True), exif=exif, quality=95)
    assert distance(photo.face, face) < 0.025
    result = photo.with_face(face, face)
    assert distance(np.asarray(result) / 255, np.asarray(PORTRAIT) / 255) < 0.02
    assert ExifTags.Base.Orientation not in result.getexif()


def test_a_face_that_touches_every_border_keeps_its_framing(tmp_path, face):
    photo = read(tmp_path / "close.png", ASTRONAUT.crop((182, 72, 268, 170)))
    assert distance(photo.face[14:26, 10:22], face[14:26, 10:22]) < 0.025


def test_a_distant_face_is_found_by_a_closer_search(tmp_path, face):
    scene = Image.new("RGB", (5000, 300), "grey")
    scene.paste(PORTRAIT, (2000, 0))
    assert distance(read(tmp_path / "scene.bmp", scene).face, face) < 0.025


def test_of_two_faces_the_larger_is_taken_with_a_warning(tmp_path, face, caplog):
    pair = Image.new("RGB", (456, 300))
    pair.paste(ImageOps.mirror(PORTRAIT).resize((200, 234)))
    pair.paste(PORTRAIT, (200, 0))
    assert distance(read(tmp_path / "pair.png", pair).face, face) < 0.025
    assert "Found 2 faces in" in caplog.text


@pytest.mark.parametrize(
    "picture", [skimage.data.chelsea()[::2, ::2], noise(1, 1, 3)], ids=["cat", "one pixel"]
)
def test_a_photo_without_a_face_is_named(tmp_path, picture):
    with pytest.raises(UsageError, match=r"No face was found in .*none\.png.*--aligned"):
        read(tmp_path / "none.png", picture)


def test_unusable_photos_are_skipped_on_request(tmp_path, caplog):
    write_image(tmp_path / "blank.png", BLANK)
    (tmp_path / "broken.jpg").write_text("not a picture")
    good = write_image(tmp_path / "good.png", PORTRAIT)
    assert [photo.name for photo in read_photos([str(tmp_path)], SIZE, skip_unreadable=True)] == [
        good
    ]
    assert "blank.png (no face was found)" in caplog.text
    assert "broken.jpg (not a" in caplog.text


def test_a_file_that_is_cut_short_is_named(tmp_path):
    path = tmp_path / "short.jpg"
    write_image(path, PORTRAIT)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(UsageError, match=r"Cannot read .*short\.jpg.*--skip-unreadable"):
        list(read_photos([str(path)], SIZE, aligned=True))
    with pytest.raises(UsageError, match="No photo could be used"):
        list(read_photos([str(path)], SIZE, aligned=True, skip_unreadable=True))


def test_a_wrong_path_or_size_is_refused_before_any_photo_is_read(tmp_path):
    with pytest.raises(UsageError, match="no file or folder"):
        read_photos([str(tmp_path / "absent.png")], SIZE)
    with pytest.raises(UsageError, match="at least 1"):
        read_photos([write_image(tmp_path / "blank.png", BLANK)], 0)


@pytest.mark.parametrize(
    "edited, message", [(np.zeros((8, 8, 3)), "shape"), (np.full((4, 4, 3), np.nan), "NaN")]
)
def test_an_impossible_edit_is_refused(tmp_path, edited, message):
    (photo,) = read_photos([write_image(tmp_path / "blank.png", BLANK)], 4, aligned=True)
    with pytest.raises(UsageError, match=message):
        photo.with_face(edited, photo.face)


def test_without_the_extra_a_search_says_what_to_install(tmp_path, without_the_extra):
    with pytest.raises(UsageError, match=r"\[faces\].*--aligned"):
        read_photos([write_image(tmp_path / "blank.png", BLANK)], SIZE)


def test_aligned_photos_and_arrays_need_no_extra(tmp_path, without_the_extra):
    images = noise(2, 12, 8, 3)
    np.savez(tmp_path / "faces.npz", images)
    photos = [
        *read_photos([str(tmp_path / "faces.npz")], 8),
        *read_photos([write_image(tmp_path / "face.png", images[0])], 8, aligned=True),
    ]
    faces = [255 * photo.face for photo in photos]
    np.testing.assert_allclose(faces, images[[0, 1, 0], 2:10], atol=1e-4)


def test_an_aligned_photo_gives_the_pixels_that_training_sees(tmp_path):
    write_image(tmp_path / "face.png", noise(218, 178, 3))
    (photo,) = read_photos([str(tmp_path)], SIZE, aligned=True)
    (trained_on,) = load_unlabelled_faces(str(tmp_path), SIZE).read(np.arange(1))
    np.testing.assert_allclose(photo.face, trained_on, atol=1e-6)


def test_the_weights_come_from_the_package_alone(tmp_path, monkeypatch, fresh_finder):
    monkeypatch.delattr(socket, "socket")
    monkeypatch.chdir(tmp_path)
    for name in ("pnet.lz4", "rnet.lz4", "onet.lz4"):
        (tmp_path / name).write_text("not weights")
    assert len(face_finder().find(PORTRAIT)) == 1
