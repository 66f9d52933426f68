"""Held-out images stay held out, whatever happens to the data."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.image_files import noise, write_image
from support.toy import ToyFamily

import tf_caps
from tf_caps.errors import UsageError
from tf_caps.tasks import evaluate, predict

pytestmark = pytest.mark.usefixtures("images", "no_curves")


@pytest.fixture
def seen(monkeypatch):
    """The data of each scoring."""
    found, score = [], ToyFamily.evaluate
    monkeypatch.setattr(ToyFamily, "evaluate", lambda *a: found.append(a[2]) or score(*a))
    return found


def fill(numbers, form="photos/{:03}.png"):
    for number in numbers:
        write_image(Path(form.format(number)), noise(6, 5, seed=number))


def same(one, other):
    return np.array_equal(*(each.read(range(len(each))) for each in (one, other)))


def test_new_renamed_and_moved_files_leave_the_split_alone(seen, caplog):
    fill(range(1, 41))
    run = tf_caps.train("toy", {"data": "photos"})
    evaluate(run)
    assert not caplog.text
    fill([0])
    Path("photos/020.png").rename("photos/zzz.png")
    evaluate(run)
    assert "1 new, and left out" in caplog.text
    shutil.copytree("photos", "copy")
    evaluate(run, "copy")
    (run.path / "metrics.json").unlink()
    tf_caps.train(resume=True, run_dir=run)
    assert len(seen) == 5 and all(
        same(d.test, seen[0].test) and same(d.train, seen[0].train) for d in seen
    )

    first, second, *others = seen[0].test.names
    Path(first).unlink()
    write_image(Path(second), noise(6, 5, seed=99))
    evaluate(run)
    assert "1 gone, 1 altered" in caplog.text and len(seen[-1].test) == len(others) + 1
    for name in seen[-1].test.names:
        Path(name).unlink()
    with pytest.raises(UsageError, match="None of its test split is left"):
        evaluate(run)


def test_a_row_put_into_an_array_and_other_data_that_holds_training_images(seen, caplog):
    pictures = noise(80, 6, 5)
    np.save("a.npy", pictures[1:41])
    run = tf_caps.train("toy", {"data": "a.npy"})
    np.save("a.npy", pictures[:41])
    evaluate(run)
    assert same(seen[1].test, seen[0].test)
    trained = np.uint8(255 * seen[0].train.read(range(3)) + 0.5)[..., 0]
    np.savez("b.npz", x_train=pictures[41:], x_test=[*trained, pictures[0]])
    evaluate(run, "b.npz")
    assert len(seen[2].test) == 1 and "Left out 3 held-out images" in caplog.text
    np.savez("b.npz", x_train=pictures[41:], x_test=trained)
    assert evaluate(run, "b.npz")["split"] == "training"
    assert [seen[2].called("test"), seen[3].called("test")] == ["test", "training"]


def test_a_format_1_run_keeps_its_split_though_more_files_are_read_now(seen, caplog):
    fill(range(1, 41))
    run = tf_caps.train("toy", {"data": "photos"})
    (run.path / "split.npz").unlink()
    stored = json.loads((run.path / "config.json").read_text())
    del stored["run"]["format_1_data"]
    fill([0], "photos/{:03}.pgm")
    (run.path / "config.json").write_text(json.dumps(stored | {"format_version": 1}))
    evaluate(run)
    assert same(seen[1].test, seen[0].test) and not caplog.text
    os.utime("photos", (2**32, 2**32))
    evaluate(run)
    assert "does not list its images" in caplog.text


def test_a_run_keeps_its_arrays_and_its_range_of_pixels(seen, capsys):
    deep = noise(40, 6, 5).astype(np.uint16) << 4
    run = tf_caps.train("toy", {"data": (deep, np.arange(40) % 2)})
    assert run.record.config.pixel_range == (0, 4095) and seen[0].class_names == ("0", "1")
    run.path.rename("moved")
    assert evaluate("moved") == pytest.approx(json.loads(Path("moved/metrics.json").read_text()))
    dim = deep[0] // 16
    files = [write_image(Path("deep.png"), dim), write_image(Path("8.png"), np.uint8(dim >> 4))]
    predict("moved", files, None)
    first, second = (line.partition(",")[2] for line in capsys.readouterr().out.split()[-2:])
    assert first == second


def test_pictures_that_shrink_to_a_line_are_explained():
    with pytest.raises(UsageError, match=r"so narrow.*Raise max_side"):
        tf_caps.train("toy", {"data": noise(5, 40, 2000)})
