import csv
import io
from pathlib import Path

import pytest
from PIL import Image
from support.image_files import noise, write_image

from tf_caps.errors import UsageError
from tf_caps.tasks import predict, visualize
from tf_caps.tasks.outputs import Guard, is_ours


@pytest.mark.parametrize(
    "table, expected",
    [
        ("file,cluster,log_likelihood,presence_0\na.png,3,-900.5,0.25", True),
        ("file,object,cluster,name,confidence,novelty,x,y\na.png,,,,,,,", True),
        ("file,Smiling,Bald\na.png,0.98123455,1.2e-05", True),
        ("file,Smiling,x,y,width,height,present\na.png,0.98123455,3,4,50,50,Smiling", True),
        ("file,Smiling,Bald\na.png,1,0", False),
        ("file,Smiling,Bald\na.png,1.0,0.5", False),
        ("file,cluster,name\na.png,3,cat", False),
        ("file,x,y,width,height\na.png,1,2,3,4", False),
        ("file,cluster,log_likelihood,my notes\na.png,3,-900.5,wrong", False),
    ],
)
def test_a_table_of_ours_is_told_from_a_users(table, expected):
    Path("a.csv").write_text(table)
    assert is_ours(Path("a.csv")) is expected


def test_a_users_table_needs_overwrite(toy_run, images):
    Path("labels.csv").write_text("file,Smiling\na.png,1")
    with pytest.raises(UsageError, match="--overwrite"):
        predict(toy_run, [images], "labels.csv")
    assert Path("labels.csv").read_text() == "file,Smiling\na.png,1"
    assert predict(toy_run, [images], "labels.csv", overwrite=True) == 81


def test_an_input_is_never_replaced_and_an_earlier_picture_is():
    photo, picture = Path(write_image(Path("in/a.png"), noise(4, 4))), Image.new("L", (3, 3))
    Path("link.png").symlink_to(photo)
    for inputs, target in ((["in"], photo), ([photo], Path("link.png"))):
        with pytest.raises(UsageError, match="never replaced"):
            Guard(inputs, overwrite=True).save(picture, target)
    with pytest.raises(UsageError, match="--overwrite"):
        Guard([]).save(picture, photo)
    for _ in range(2):
        Guard(["in"]).save(picture, Path("in/b.png"))


@pytest.mark.parametrize("own", ["report.html", "figures/codes.png"])
def test_a_report_spares_a_users_files(toy_run, no_curves, own):
    drawn = [path.name for path in (toy_run.path / "figures").iterdir() if "loss" not in path.name]
    file = Path("site", own.replace("codes.png", drawn[0]))
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    with pytest.raises(UsageError, match="--overwrite"):
        visualize(toy_run, "site")
    assert file.read_text() == "mine"
    visualize(toy_run, "site", overwrite=True)
    visualize(toy_run, "site")


def test_the_table_goes_to_stdout_with_a_row_for_a_name_with_a_carriage_return(toy_run, capsys):
    write_image(Path("in/a\rb.png"), noise(6, 5))
    predict(toy_run, ["in"], None)
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))
    assert [row[0] for row in rows] == ["file", "in/a\rb.png"]
