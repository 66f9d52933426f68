"""Label tables as people really have them."""

import csv
import io
import random
from pathlib import Path

import openpyxl
import pytest
from support.image_files import noise, write_image

from tf_caps.data import load_faces
from tf_caps.data.reading import Reading
from tf_caps.errors import UsageError

SMILES = {"1": [1], "2": [0], "3": [1], "4": [0]}


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(files, images="{}.png", names="1234", **settings):
    """The names of the labels, and each image's values by its number."""
    for name in names:
        write_image(Path("set", images.format(name)), noise(4, 4, 3))
    for name, content in files.items():
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        Path("set", name).write_bytes(content.encode() if isinstance(content, str) else content)
    data = load_faces("set", 4, reading=Reading(**settings))
    splits = data.train, data.validation, data.test
    pairs = (pair for s in splits for pair in zip(s.names, s.labels.tolist(), strict=True))
    return data.label_names, {Path(name).stem.lstrip("0"): row for name, row in pairs}


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        list(map(book.create_sheet(title).append, rows))
    book.save(file)
    return file.getvalue()


def test_two_columns_that_could_name_the_images_need_a_setting(caplog):
    table = {"labels.csv": "id,name,Smiling\n4,1,1\n3,2,0\n2,3,1\n1,4,0"}
    with pytest.raises(UsageError, match=r"Both id and name.*image_column"):
        read(table)
    assert read(table, image_column="Name") == (("Smiling",), SMILES)
    assert "as not labels: id" in caplog.text


@pytest.mark.parametrize("header", ["photo_id", "Bild"])
@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_are_not_taken_for_the_files_numbers(header, first):
    rows = "".join(f"{first + row},{n},{SMILES[n][0]}\n" for row, n in enumerate("2143"))
    table = {"labels.csv": f"id,{header},Smiling\n{rows}"}
    with pytest.raises(UsageError, match=f"Both id and {header}.*image_column={header}"):
        read(table)
    assert read(table, image_column=header)[1] == SMILES


def test_names_that_differ_only_in_case_or_in_a_rare_letter_are_different_images():
    names = ["s", "S", "\u017f", "ss", "ß"]
    rows = "".join(f"{name},{n % 2},{n // 2 % 2},{n // 4}\n" for n, name in enumerate(names))
    labels, found = read({"labels.csv": f"file,Maße,Masse,c\n{rows}"}, names=names)
    assert labels == ("Maße", "Masse", "c")
    assert found == {name: [n % 2, n // 2 % 2, n // 4] for n, name in enumerate(names)}


def test_the_one_column_that_finds_images_names_them():
    assert read({"labels.csv": "id,name,Smiling\n71,1,1\n72,2,0\n73,3,1\n74,4,0"})[1] == SMILES


def test_labels_may_be_called_photo_and_an_empty_column_is_named(caplog):
    rows = "".join(f"{n}.png,1,0,1,\n" for n in "1234")
    assert read({"labels.csv": f"file,Photo,Smiling,Picture,Hat\n{rows}"})[0] == (
        "Photo",
        "Smiling",
        "Picture",
    )
    assert "Hat" in caplog.text


@pytest.mark.parametrize(
    "cell, image",
    [("{}", "00000{}.jpg"), ("{}.0", "0{}.png"), (r"C:\Users\J\pics\{}.png", "img/{}.png")],
)
def test_names_that_a_spreadsheet_or_another_machine_changed(cell, image):
    rows = "".join(f"{cell.format(n)},{value}\n" for n, (value,) in SMILES.items())
    assert read({"labels.csv": f"file,Smiling\n{rows}"}, image)[1] == SMILES


def test_a_legend_is_left_out_and_formulas_without_values_are_named(caplog):
    rows = [("file", "Smiling"), *((f"{n}.png", value) for n, (value,) in SMILES.items())]
    legend = [("1", "present"), ("0", "absent")]
    assert read({"labels.xlsx": workbook(legend=legend, labels=rows)})[1] == SMILES
    assert "the sheets legend" in caplog.text
    rows = [(*row, "=1-B2" if number else "Bald") for number, row in enumerate(rows)]
    with pytest.raises(UsageError, match="formulas with no saved values in its column Bald"):
        read({"labels.xlsx": workbook(labels=rows)})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_never_guessed(encoding):
    rows = "".join(f"{n}.png;{value}\n" for n, (value,) in SMILES.items())
    table = {"labels.csv": f"file;Lächeln\n{rows}".encode(encoding)}
    with pytest.raises(UsageError, match="table_encoding"):
        read(table)
    assert read(table, table_encoding=encoding) == (("Lächeln",), SMILES)


def test_celebamask_hq():
    rows = "".join(f"{n}.jpg  {2 * value - 1} -1\n" for n, (value,) in SMILES.items())
    files = {
        "CelebAMask-HQ-attribute-anno.txt": f"4\nSmiling Bald\n{rows}",
        "CelebAMask-HQ-pose-anno.txt": "4\nYaw",
    }
    names, found = read(files, "CelebA-HQ-img/{}.jpg")
    assert names == ("Smiling", "Bald") and found == {n: [*row, 0] for n, row in SMILES.items()}


def test_emotionet_with_its_lone_quotes():
    rows = [(f"http://host/{n}.jpg'", f"http://old/x{n}.jpg'", int(n) % 2) for n in "12345678"]
    table = workbook(only=[("URL", "URL orig", "'AU 1'"), *rows])
    found = read({"EmotioNet_FACS_aws.xlsx": table}, "{}.jpg", "12345678")
    assert found == (("AU1",), {n: [int(n) % 2] for n in "12345678"})


def test_bp4d_plus_has_other_tables_of_the_same_names():
    subjects = [f"F10{n}" for n in range(4)]
    files = {f"AUCoding/AU_OCC/{each}_T1.csv": "0,1,2\n1,1,0" for each in subjects}
    files |= {f"IRFeatures/{each}_T1.txt": "0.5 0.25" for each in subjects}
    assert read(files, "{}/T1/0001.jpg", subjects) == (("AU1", "AU2"), {"1": [1, 0]})


def test_disfa_has_one_numbering_even_where_a_first_frame_is_missing():
    subjects = ["SN001", "SN006", "SN003"]
    frames = [f"{each}/{frame}" for each in subjects for frame in (0, 1)][1:]
    found = read({f"{each}_au1.txt": "1,0\n2,5" for each in subjects}, "{}.png", frames)[1]
    test = load_faces("set", 4).test
    assert found == {"": [0], "1": [1]} and (test.names, test.labels.tolist()) == (
        ["set/SN001/1.png"],
        [[1]],
    )


def saved(rows, draw):
    file, quoting = io.StringIO(), draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    options = {"delimiter": draw.choice(",;\t"), "lineterminator": draw.choice(["\n", "\r\n"])}
    csv.writer(file, quoting=quoting, **options).writerows([rows[0], *draw.sample(rows[1:], 4)])
    return draw.choice(["", "\ufeff", "\n"]) + file.getvalue()


@pytest.mark.parametrize("seed", range(25))
def test_every_column_is_used_or_named_and_saving_anew_changes_nothing(seed, caplog):
    draw = random.Random(seed)
    headers = draw.sample(["Smiling", "Photo", "name", "Age", "=Hat", "id", "Bärtig", "set"], 3)
    kinds = [["0", "1"], ["0", "1", "", "9"], ["yes", "no"], ["31", "47", "x y"], [""], ["1", "-1"]]
    columns = [draw.choices(draw.choice(kinds), k=4) for _ in headers]
    rows = [
        ["file", *headers],
        *map(list, zip([f"{n}.png" for n in "1234"], *columns, strict=True)),
    ]

    def outcome():
        try:
            return read({"labels.csv": saved(rows, draw)})
        except UsageError:
            return None

    first = outcome()
    assert first == outcome()
    assert first is None or all(name in first[0] or name in caplog.text for name in headers)
