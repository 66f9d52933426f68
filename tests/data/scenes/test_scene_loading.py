import json

import numpy as np
import pytest
import tifffile
from support.image_files import noise, write_image

from tf_caps.data.scenes.loading import load_scene_set
from tf_caps.errors import UsageError

COCO = {
    "images": [{"id": 7, "file_name": "a.png"}],
    "categories": [{"id": 3, "name": "é"}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [1.5, 2, 3, 4]}],
}


@pytest.fixture
def folder(tmp_path):
    for name in ("a.png", "b.bin.png"):
        write_image(tmp_path / "pictures" / name, np.zeros((9, 12), "uint8"))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("boxes.csv", "file,class,x,y,width,height\na.png,é,1.5,2,3,4\nb.bin.png,,,,,"),
        ("boxes.csv", "\ufeffBoxes\r\n\r\nLabel; File ;X;Y;W;H\r\né;pictures\\A.PNG;1,5;2;3;4\r\n"),
        ("voc.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,12,9,é,1.5,2,4.5,6"),
        ("truth.json", json.dumps(COCO)),
    ],
)
def test_every_layout_gives_the_same_box(folder, name, text):
    (folder / name).write_text(text)
    boxes = load_scene_set(str(folder)).boxes
    assert boxes.to_numpy().tolist() == [[f"{folder}/pictures/a.png", "é", 1.5, 2, 3, 4, False]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,x,y,w,h\na.png,1,two,3,4", "Row 2 .* not four numbers"),
        ('file,x,y,w,h\na.png,"1,500",2,3,4', "thousands or decimals"),
        ("file;x;y;w;h\na.png;1.500;2,5;3;4", "thousands or decimals"),
        ("file,xmin,ymin,xmax,ymax\na.png,5,2,3,4", "Row 2 .* negative"),
        ("file,x,x,y,w,h\na.png,1,1,2,3,4", "two columns for x"),
    ],
)
def test_a_doubtful_table_is_refused(folder, text, words):
    (folder / "boxes.csv").write_text(text)
    with pytest.raises(UsageError, match=words):
        load_scene_set(str(folder))


def test_transcriptions_find_their_pictures_and_what_is_left_out_is_named(folder, caplog):
    (folder / "pictures/b.gt.txt").write_text("\ufeffe\u0301 x")
    (folder / "pictures/c.gt.txt").write_text("y")
    (folder / "notes.csv").write_text("a,b\n1,2")
    (folder / "boxes.csv").write_text("file,x,y,w,h\ngone.png,1,2,3,4")
    data = load_scene_set(str(folder))
    assert data.texts == {f"{folder}/pictures/b.bin.png": "é x"}
    assert [each.shape for each in data.train] == [(9, 12, 1)] * 2
    assert all(words in caplog.text for words in ("notes.csv", "gone.png", "c.gt.txt"))


@pytest.mark.parametrize("box", [[float("nan"), 2, 3, 4], [1, 2, 3], [1, 2, None, 4]])
def test_a_coco_box_that_is_not_four_numbers_is_refused(folder, box):
    coco = COCO | {"annotations": [COCO["annotations"][0] | {"bbox": box}]}
    (folder / "truth.json").write_text(json.dumps(coco))
    with pytest.raises(UsageError, match=r"truth\.json"):
        load_scene_set(str(folder))


def test_a_crowd_is_flagged_and_a_mask_alone_gives_its_box(folder):
    # Down the columns of 9 rows: 20 pixels off, then rows 2 to 4 of columns 2 and 3.
    mask = {"size": [9, 12], "counts": [20, 3, 6, 3, 76]}
    crowd = {"image_id": 7, "category_id": 3, "iscrowd": 1, "segmentation": mask}
    images = [{"id": 7, "file_name": "export/default/a.png", "height": 9, "width": 12}]
    coco = COCO | {"images": images, "annotations": [*COCO["annotations"], crowd]}
    (folder / "truth.json").write_text(json.dumps(coco))
    boxes = load_scene_set(str(folder)).boxes
    assert boxes.iloc[:, 2:].to_numpy().tolist() == [[1.5, 2, 3, 4, False], [2, 2, 2, 3, True]]


def test_a_files_transcription_is_not_given_to_each_of_its_pages(folder, caplog):
    tifffile.imwrite(folder / "book.tif", noise(2, 9, 12))
    (folder / "book.gt.txt").write_text("all of it")
    (folder / "book.tif[1].gt.txt").write_text("two")
    assert load_scene_set(str(folder)).texts == {f"{folder}/book.tif[1]": "two"}
    assert "book.gt.txt" in caplog.text


@pytest.mark.parametrize(("count", "called"), [(1, "training"), (4, "training"), (5, "test")])
def test_too_few_pictures_to_hold_any_out_are_called_training(tmp_path, count, called):
    for number in range(count):
        write_image(tmp_path / f"{number}.png", noise(9, 12, seed=number))
    data = load_scene_set(str(tmp_path))
    assert data.called("test") == called
    assert set(data.test.names).isdisjoint(data.train.names) == (called == "test")


def test_the_boxes_of_digit_scenes_hold_all_their_ink():
    data = load_scene_set("digit-scenes")
    assert set(data.boxes["file"].value_counts()) == {1, 2, 3, 4}
    some = data.test.spread(30)
    for name, pixels in zip(some.names, some, strict=True):
        outside = pixels.copy()
        for _, _, x, y, width, height, _ in data.boxes[data.boxes["file"] == name].to_numpy():
            assert pixels[y, x : x + width].any() and pixels[y : y + height, x + width - 1].any()
            outside[y : y + height, x : x + width] = 0
        assert not outside.any()
