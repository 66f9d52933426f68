import random

import pytest

from tf_caps.data.images.layout import arrange

KINDS = ("sea", "street")


def read(*folders):
    """By split, the classes that are found, and what is left out."""
    found = arrange(
        [f"top/{folder}/{n}.png".replace("//", "/") for folder in folders for n in "12"]
    )
    classes = {split: own and sorted(set(own)) for split, own in found.classes.items()}
    return classes, " ".join(found.left_out)


@pytest.mark.parametrize(
    "train, test",
    [
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("train/images/{}", "test/images/{}"),
        ("train/train/{}", "test/test/{}"),
        ("wrapper/wrapper/Training Set/{}", "wrapper/wrapper/Testing Set/{}"),
        ("trainImages/{}/images", "testImages/{}"),
        ("train/{}", "test_set/{}"),
        ("trainset/{}", "testset/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_layouts_as_people_download_them(train, test):
    found = read(*(form.format(kind) for form in (train, test) for kind in KINDS))
    assert found == ({"train": list(KINDS), "test": list(KINDS)}, "")


@pytest.mark.parametrize("names", [("steam_train", "test_tube"), ("car", "test_tube", "train")])
def test_classes_that_sound_like_splits(names):
    assert read(*names) == ({"train": list(names)}, "")


def test_tiny_imagenet_has_classes_for_training_alone():
    found = read("train/n01/images", "train/n02/images", "val/images", "test/images")
    assert found == ({"train": ["n01", "n02"], "validation": None, "test": None}, "")


def test_case_makes_no_new_class_unless_the_classes_are_letters():
    assert read("train/Cat", "train/Dog", "test/cat", "test/DOG")[0]["test"] == ["Cat", "Dog"]
    assert read("A", "a", "b")[0] == {"train": ["A", "a", "b"]}


@pytest.mark.parametrize("form", [["{}"], ["train/{}", "test/{}"]])
def test_folders_side_by_side_are_different_classes(form):
    names = sorted(["s", "\u017f", "ss", "ß", "\u03c3", "ς", "fi", "\ufb01", "Cat", "cat", "SS"])
    classes, _ = read(*(each.format(name) for each in form for name in names))
    assert list(classes.values()) == [names] * len(form)


def test_a_held_out_class_joins_only_the_one_that_differs_from_it_in_case():
    train = ["train/A", "train/B", "train/a", "train/Dog", "train/ss", "train/s"]
    classes, _ = read(*train, "test/b", "test/dog", "test/ß", "test/\u017f")
    assert classes["test"] == ["Dog", "b", "ß", "\u017f"]


def test_what_lies_beside_the_splits_is_named():
    classes, left_out = read("", "set/train/a", "set/train/b", "set/test/a", "set/seg_pred")
    assert classes == {"train": ["a", "b"], "test": ["a"]} and "4 images outside" in left_out
    classes, left_out = read("images", "masks")
    assert classes == {"train": None} and "masks/1.png" in left_out


def test_every_file_is_used_once_or_counted_and_a_wrapper_changes_nothing():
    for seed in range(200):
        check_random_folders(seed)


def check_random_folders(seed):
    draw = random.Random(seed)
    words = ["train", "Test", "val", "seg_train", "seg_test", "images", "masks", "cat", "Cat", "é"]
    folders = {tuple(draw.choices(words, k=draw.randrange(4))) for _ in range(draw.randrange(1, 7))}
    paths = sorted("/".join(["top", *folder, f"{n}.png"]) for folder in folders for n in "12")
    found = arrange(paths)
    used = [path for own in found.paths.values() for path in own]
    assert len(set(used)) == len(used) and set(used) <= set(paths)
    assert len(used) == len(paths) or found.left_out[0].startswith(
        f"{len(paths) - len(used)} images"
    )
    assert all(own is None or len(own) == len(found.paths[s]) for s, own in found.classes.items())
    assert arrange([f"download/archive/{path}" for path in paths]).classes == found.classes
