"""A user's own faces with a label table."""

import io
import logging
import shutil

import numpy as np
import pandas as pd
import pytest
from support.image_files import noise, pixels, splits, write_image

from tf_caps.data import limits, load_faces, load_unlabelled_faces
from tf_caps.errors import UsageError

CLEAN = "file,Smiling,Big Nose\na.png,1,0\nb.png,0,\nc.png,1,1\nd.png,0,0\n"
LABELS = {"a": [1, 0], "b": [0, -1], "c": [1, 1], "d": [0, 0]}


@pytest.fixture
def folder(tmp_path):
    for shade, name in enumerate(LABELS):
        write_image(tmp_path / "faces" / f"{name}.png", np.full((4, 4), shade, np.uint8))
    return tmp_path / "faces"


def labels_by_image(data):
    """Found through the pixels, so that a label on the wrong image shows."""
    return {
        "abcd"[image[0, 0, 0]]: row.tolist()
        for part in splits(data)
        for image, row in zip(pixels(part.images), part.labels, strict=True)
    }


def load(folder, text, *arguments):
    (folder / "labels.csv").write_bytes(text.encode())
    return load_faces(str(folder), 4, *arguments)


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , ").replace("file", " FILE"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Our faces, coded in March\n\n" + CLEAN,
    "signs": CLEAN.replace("0", "-1"),
    "words": CLEAN.replace("0", "FALSE").replace("1", "true"),
    "nine": CLEAN.replace(",\n", ",9\n"),
    "999": CLEAN.replace(",\n", ",999\n"),
    "floats and an index": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "as numpy saves": CLEAN.replace("0", "0.00e+00").replace("1", "1.00e+00"),
    "decimal commas": CLEAN.replace(",", ";").replace("1", "+1,0"),
    "no suffixes": CLEAN.replace(".png", ""),
    "paths from another machine": CLEAN.replace("\na", "\nC:\\faces\\A"),
    "a repeated row": CLEAN + "a.png,1,0\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_labels(folder, form):
    data = load(folder, FORMS[form])
    assert data.label_names == ("Smiling", "Big Nose")
    assert labels_by_image(data) == LABELS
    assert list(map(len, splits(data))) == [2, 1, 1]


def test_a_workbook_a_zip_and_a_chosen_table_are_read(folder, tmp_path):
    pd.read_csv(io.StringIO(CLEAN)).to_excel(folder / "coded.xlsx", index=False, startrow=2)
    archive = shutil.make_archive(tmp_path / "zipped", "zip", folder)
    assert labels_by_image(load_faces(archive, 4)) == LABELS
    (folder / "other.csv").write_text("file,Hat\na.png,0\n")
    with pytest.raises(UsageError, match="several tables"):
        load_faces(str(folder), 4)
    assert labels_by_image(load_faces(str(folder / "coded.xlsx"), 4)) == LABELS


def test_the_order_of_rows_does_not_move_the_splits(folder):
    header, *rows = CLEAN.splitlines()
    one, other = load(folder, CLEAN), load(folder, "\n".join([header, *rows[::-1]]))
    assert [p.images.names for p in splits(one)] == [p.images.names for p in splits(other)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("d.png,0", "d.png,-1"), r"both -1 \(row 5 .* and 0 \(row 2"),
        (CLEAN.replace("0", ""), "could mean absent or unknown"),
        (CLEAN.replace("c.png,1", "c.png,2"), "Smiling is '2' in row 4"),
        (CLEAN + "e.png,1,1\n", r"'e\.png' in row 6"),
        (CLEAN + "a.png,0,0\n", "row 2 .* row 6 .* differ"),
        (CLEAN.replace("Big Nose", "smiling"), "two columns"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN.partition("\n")[0], "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(folder, text, message):
    with pytest.raises(UsageError, match=message):
        load(folder, text)


def test_other_encodings_and_oversized_tables_are_refused(folder, monkeypatch):
    (folder / "labels.csv").write_text(CLEAN, "utf-16")
    with pytest.raises(UsageError, match="not UTF-8"):
        load_faces(str(folder), 4)
    monkeypatch.setattr(limits, "MAX_TABLE_ROWS", 4)
    with pytest.raises(UsageError, match="limit of 4 rows"):
        load(folder, CLEAN)


def test_labels_are_chosen_by_name(folder):
    data = load(folder, CLEAN, ["big_nose", "SMILING"])
    assert labels_by_image(data) == {name: row[::-1] for name, row in LABELS.items()}
    with pytest.raises(UsageError, match="nearest is Smiling"):
        load(folder, CLEAN, ["Smile"])


def test_skipping_keeps_each_label_with_its_image(folder, caplog):
    (folder / "a.png").write_bytes(b"not a picture")
    with pytest.raises(UsageError, match=r"Cannot read .*a\.png"):
        load(folder, CLEAN)
    with caplog.at_level(logging.WARNING):
        data = load(folder, CLEAN + "e.png,1,1\n", (), True)
    assert labels_by_image(data) == {name: LABELS[name] for name in "bcd"}
    assert "a.png" in caplog.text and "e.png" in caplog.text


def test_stated_splits_are_kept_even_if_there_is_only_a_test_part(folder):
    def with_splits(*names):
        return "\n".join(map(",".join, zip(CLEAN.splitlines(), ["split", *names], strict=True)))

    data = load(folder, with_splits("test", "Train", "train", "val"))
    assert [pixels(p.images)[:, 0, 0, 0].tolist() for p in splits(data)] == [[1, 2], [3], [0]]
    data = load(folder, with_splits(*["test"] * 4))
    assert len(data.split("test")) == 4
    with pytest.raises(UsageError, match="no train part"):
        data.split("train")


def test_a_face_is_the_centre_square(tmp_path):
    tall = noise(10, 4, 3)
    write_image(tmp_path / "tall.png", tall)
    np.testing.assert_array_equal(pixels(load_unlabelled_faces(str(tmp_path), 4)), [tall[3:7]])


def test_wrong_sources_are_named(folder):
    for source, message in [
        ("toy_faces", "Did you mean toy-faces"),
        (folder, "no label table"),
        (folder / "a.png", "not a set of labelled faces"),
    ]:
        with pytest.raises(UsageError, match=message):
            load_faces(str(source), 4)
    with pytest.raises(UsageError, match="no folds"):
        load_faces("toy-faces", 4, fold=1)
    with pytest.raises(UsageError, match="no file or folder"):
        load_unlabelled_faces(str(folder / "missing"), 4)
