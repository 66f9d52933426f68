import os
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.image_files import assert_same_data, noise, pixels, splits, write_image

from tf_caps.data import limits, load_images, load_inputs, pixel_file
from tf_caps.errors import UsageError

SHAPE = (6, 8, 3)


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fill(*folders, count=5):
    """Writes the same images whatever the folders are called, and returns them by path."""
    written = {}
    for folder in folders:
        for index in range(count):
            image = noise(*SHAPE, seed=len(written))
            written[write_image(Path("photos", folder, f"{index:03}.png"), image)] = image
    return written


def zipped(wrapped=False):
    shutil.make_archive("photos", "zip", *((".", "photos") if wrapped else ("photos",)))
    return "photos.zip"


@pytest.fixture(params=["folder", "zip", "zip of the folder"])
def pack(request):
    return lambda: "photos" if request.param == "folder" else zipped(request.param != "zip")


def test_a_flat_folder_has_no_labels(pack):
    fill("", count=15)
    data = load_images(pack())
    assert [len(split) for split in splits(data)] == [11, 1, 3]
    assert data.class_names is None and data.train.labels is None


def test_names_pixels_and_labels_belong_together():
    written = fill("train", "car", "crème brûlée", "car/older", "=1+1")
    data = load_images("photos")
    assert data.class_names == ("=1+1", "car", "crème brûlée", "train")
    assert sorted(name for split in splits(data) for name in split.names) == sorted(written)
    for split in splits(data):
        for name, image, label in zip(split.names, pixels(split), split.labels, strict=True):
            np.testing.assert_array_equal(image, written[name])
            assert name.split("/")[1] == data.class_names[label]


def test_train_and_test_folders_are_kept_apart(pack):
    fill("Train/cat", "Train/dog", "test/dog")
    data = load_images(pack())
    assert [len(split) for split in splits(data)] == [9, 1, 5]
    assert data.class_names == ("cat", "dog") and data.test.labels.tolist() == [1] * 5


def test_a_test_split_that_is_cut_out_is_announced(caplog):
    fill("test/cat", "test/dog")
    with caplog.at_level("INFO"):
        assert len(load_images("photos").test) == 2
    assert (
        "7 train, 1 validation (held out), 2 test (held out); 2 classes (cat, dog)" in caplog.text
    )


@pytest.mark.parametrize("inner", ["", "images"])
def test_all_three_parts_without_classes(pack, inner):
    fill(f"train/{inner}", f"val/{inner}", f"test/{inner}")
    data = load_images(pack())
    assert data.class_names is None
    assert len(data.validation) == 5 and all("/val/" in name for name in data.validation.names)


def test_clutter_and_packing_change_nothing(pack):
    fill("train/café", "train/b c", "test/café")
    clean = load_images("photos")
    for name in [".DS_Store", "train/café/._000.png", "test/Thumbs.db", "__MACOSX/train/a.png"]:
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Path("photos", name).write_bytes(b"clutter")
    Path("photos/train/empty").mkdir()
    Path("photos/test/café").rename("photos/test/cafe\u0301")
    assert_same_data(load_images(pack()), clean)


@pytest.mark.parametrize("source", [".", "./", "../photos", "~/photos"])
def test_every_way_to_write_the_path(monkeypatch, tmp_path, source):
    fill("cat", "dog")
    clean = load_images("photos")
    monkeypatch.chdir("photos")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert_same_data(load_images(source), clean)


def zip_with_raw_class_name(raw):
    """A zip whose class name has these bytes and no flag for UTF-8, as many tools write it."""
    fill("cat", "Q" * len(raw))
    file = Path(zipped())
    file.write_bytes(file.read_bytes().replace(b"Q" * len(raw), raw))
    return str(file)


def test_unflagged_utf8_names_in_a_zip():
    assert load_images(zip_with_raw_class_name("zèbre".encode())).class_names == ("cat", "zèbre")


def test_names_in_a_legacy_code_page_are_refused_and_not_guessed():
    with pytest.raises(UsageError, match=r"not UTF-8\. Unpack it"):
        load_images(zip_with_raw_class_name("Käse".encode("cp850")))


def test_backslashes_in_a_zip():
    with zipfile.ZipFile("windows.zip", "w") as archive:
        for path in fill("cat", "dog"):
            archive.writestr(path.replace("/", "\\"), Path(path).read_bytes())
    assert_same_data(load_images("windows.zip"), load_images("photos"))


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_stay_apart_and_can_be_written_out():
    fill(os.fsdecode(b"caf\xe8"), os.fsdecode(b"caf\xe9"))
    assert load_images("photos").class_names == (r"caf\xe8", r"caf\xe9")


def test_a_copy_of_a_training_image_is_never_held_out():
    for path in list(fill("", count=40))[::2]:
        shutil.copy(path, path.replace(".png", " - Copy.png"))
    train, *others = ({each.tobytes() for each in pixels(s)} for s in splits(load_images("photos")))
    assert all(own and own.isdisjoint(train) for own in others)


def test_copies_in_a_given_split_are_counted_and_all_copies_are_called_training(caplog):
    fill("train")
    shutil.copytree("photos/train", "photos/val")
    shutil.copytree("photos/train", "photos/test")
    write_image(Path("photos/test/new.png"), noise(*SHAPE, seed=99))
    with caplog.at_level("INFO"):
        data = load_images("photos")
    assert "6 test (5 also in train)" in caplog.text
    assert [data.called("validation"), data.called("test")] == ["training", "test"]


def test_linked_folders_are_followed_but_loops_are_not():
    fill("cat")
    Path("photos/dog").symlink_to("cat")
    Path("photos/cat/loop").symlink_to("..")
    assert len(load_inputs(["photos"], SHAPE)) == 10


def test_an_image_outside_the_class_folders_drops_labels_with_a_warning(caplog):
    fill("cat", "dog", "")
    data = load_images("photos")
    assert data.class_names is None and sum(map(len, splits(data))) == 15
    assert "photos/000.png is in no class folder" in caplog.text


def test_images_beside_train_and_test_are_left_out_with_a_warning(caplog):
    fill("train", "test", "extra")
    assert sum(map(len, splits(load_images("photos")))) == 10
    assert "photos/extra/000.png" in caplog.text


@pytest.mark.parametrize("length", [0, 5, 100], ids=["empty", "no header", "cut short"])
def test_an_unreadable_image_is_named_or_skipped(pack, caplog, length):
    fill("cat", "dog")
    clean = load_images("photos")
    Path("photos/cat/001b.png").write_bytes(Path("photos/cat/000.png").read_bytes()[:length])
    source = pack()
    with pytest.raises(UsageError, match=r"cat/001b\.png.*--skip-unreadable"):
        load_images(source)
    with pytest.raises(UsageError, match=r"cat/001b\.png"):
        load_inputs([source], SHAPE)
    assert_same_data(load_images(source, skip_unreadable=True), clean)
    assert "cat/001b.png" in caplog.text
    assert len(load_inputs([source], SHAPE, skip_unreadable=True)) == 10


def test_a_broken_link_is_unreadable():
    fill("")
    Path("photos/gone.png").symlink_to("nowhere.png")
    with pytest.raises(UsageError, match=r"gone\.png \(No such file"):
        load_images("photos")


def test_skipping_everything_is_an_error():
    Path("bad.png").write_text("not an image")
    with pytest.raises(UsageError, match="0 readable"):
        load_images(".", skip_unreadable=True)
    with pytest.raises(UsageError, match="No input image"):
        load_inputs(["bad.png"], SHAPE, skip_unreadable=True)


def test_no_images_found(pack):
    Path("photos").mkdir()
    Path("photos/notes.txt").write_text("soon")
    with pytest.raises(UsageError, match="No images were found in photos"):
        load_images(pack())


@pytest.mark.parametrize(
    "folders, message",
    [
        (["a", "b"], "2 readable.*at least 3"),
        (["train", "test"], "train part.*at least 2"),
        (["val", "test"], "no training images"),
    ],
)
def test_too_few_images(folders, message):
    fill(*folders, count=1)
    with pytest.raises(UsageError, match=message):
        load_images("photos")


def test_a_zip_cut_short():
    fill("")
    file = Path(zipped())
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(UsageError, match=r"Cannot read photos\.zip as a zip"):
        load_images("photos.zip")


def test_a_zip_with_a_password():
    with zipfile.ZipFile("locked.zip", "w") as archive:
        archive.writestr("a.png", b"scrambled")
        archive.getinfo("a.png").flag_bits |= 1
    with pytest.raises(UsageError, match="password"):
        load_images("locked.zip")


def test_the_limit_on_a_zip(monkeypatch):
    fill("")
    monkeypatch.setattr(limits, "MAX_ZIP_BYTES", 500)
    with pytest.raises(UsageError, match=r"photos\.zip unpacks to"):
        load_images(zipped())


def test_the_limit_on_one_file(pack, monkeypatch):
    fill("")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(UsageError, match=r"000\.png \(over the limit"):
        load_images(pack())


def test_inputs_keep_the_order_given():
    written = fill("b", "a", count=1)
    first, second = written["photos/a/000.png"], written["photos/b/000.png"]
    np.savez("rows.npz", x_test=np.stack([second, first]))
    inputs = load_inputs(["photos/b/000.png", "rows.npz", zipped(), "photos"], SHAPE)
    assert inputs.names == [
        *["photos/b/000.png", "rows.npz[0]", "rows.npz[1]"],
        *["photos.zip/a/000.png", "photos.zip/b/000.png", "photos/a/000.png", "photos/b/000.png"],
    ]
    expected = [second, second, first, first, second, first, second]
    np.testing.assert_array_equal(pixels(inputs), expected)
    assert inputs.labels is None


@pytest.mark.parametrize(
    "source, message",
    [
        ("photos/catt", r"Did you mean photos/cat\?"),
        ("mnist-5000k", r"Did you mean mnist-5k\?"),
        ("./nowhere/at-all.zip", "no data set, file or folder called ./nowhere/at-all.zip"),
        ("photos/cat/000.png", "not a data set"),
        ("", "empty"),
    ],
)
def test_mistyped_data(source, message):
    fill("cat")
    with pytest.raises(UsageError, match=message):
        load_images(source)


def test_a_mistyped_input():
    fill("cat", count=1)
    with pytest.raises(UsageError, match=r"Did you mean photos/cat/000\.png\?"):
        load_inputs(["photos/cat/000.pgn"], SHAPE)


def test_the_pixels_of_a_folder_are_never_all_in_memory(monkeypatch):
    monkeypatch.setattr(pixel_file, "CHUNK", 32)
    count, shape = 400, (64, 64, 3)
    write_image(Path("photos/0.bmp"), noise(*shape))
    for index in range(1, count):
        os.link("photos/0.bmp", f"photos/{index}.bmp")
    tracemalloc.start()
    try:
        data = load_images("photos", image_shape=shape)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(map(len, splits(data))) == count
    assert peak < 0.7 * count * np.prod(shape)
