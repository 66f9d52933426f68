import csv
import io
from pathlib import Path

import pytest
from support.image_files import noise, write_image

from tf_caps.errors import UsageError
from tf_caps.tasks import predict, visualize


def test_a_users_table_needs_overwrite(toy_run, images):
    Path("labels.csv").write_text("file,Smiling\na.png,1")
    with pytest.raises(UsageError, match="--overwrite"):
        predict(toy_run, [images], "labels.csv")
    assert Path("labels.csv").read_text() == "file,Smiling\na.png,1"
    assert predict(toy_run, [images], "labels.csv", overwrite=True) == 81


@pytest.mark.parametrize("own", ["report.html", "figures/codes.png"])
def test_a_report_spares_a_users_files(toy_run, no_curves, own):
    drawn = [path.name for path in toy_run.path.glob("figures/*.png") if "loss" not in path.name]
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
