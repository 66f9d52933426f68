"""`gcae-mnist`, on single digits and on scenes of them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tensorflow as tf
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import ndimage
from support.figures import KINDS, drawn, on_paper

from experiments.commands.measure_overlap import overlapping, shares_right
from experiments.damage import gap, impulse_noise, ruled, stray_lines
from tf_caps.cli import main
from tf_caps.data import Split
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.family import PredictRequest
from tf_caps.models.gcae import rereading
from tf_caps.models.gcae.marking import overlay
from tf_caps.runs import Run
from tf_caps.runs.names import read_names
from tf_caps.serving import export


def names(found):
    return np.array([objects[0].name for objects in found])


def box_of(ink):
    rows, columns = ndimage.find_objects((ink > 100).astype(int))[0]
    return [columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start]


def page_of(pixels, columns):
    """Digits of twice their size in rows, on uneven paper, and the box of each."""
    page, boxes = np.zeros((60 * len(pixels) // columns + 30, 50 * columns + 30)), []
    for number, digit in enumerate(pixels):
        top, left = np.multiply(divmod(number, columns), (60, 50)) + 10
        large = np.asarray(Image.fromarray(digit).resize((56, 56)))
        place = page[top : top + 56, left : left + 56]
        np.maximum(place, large / 255, out=place)
        boxes.append(np.add(box_of(large), [left, top, 0, 0]))
    return on_paper(page), np.array(boxes)


def test_it_is_small_names_digits_and_draws_them(shipped, digits):
    assert sum(file.stat().st_size for file in Run.open("gcae-mnist").path.iterdir()) < 5e6
    found = shipped.explain(digits[0])
    assert np.mean(names(found) == digits[1]) >= 0.95
    assert np.mean([np.mean((each.drawing - each.view) ** 2) for (each,) in found]) < 0.012
    errors = [np.subtract(each.box, box_of(x)) for (each,), x in zip(found, digits[0], strict=True)]
    assert np.abs(errors).mean() < 1


def test_refinement_sees_through_noise(shipped, digits):
    random = np.random.default_rng(0)
    noisy = [impulse_noise(digit / 255, random) for digit in digits[0]]
    before, after = (np.mean(names(shipped.explain(noisy, n)) == digits[1]) for n in (0, None))
    assert after >= max(0.85, before + 0.05)


def test_the_angle_follows_a_turn_in_a_wide_picture(shipped, digits):
    wide = np.pad(digits[0][::3], [(0, 0), (6, 6), (40, 6)])
    turned = ndimage.rotate(wide, 15, (1, 2), order=1)
    before, after = ([each.angle for (each,) in shipped.explain(x)] for x in (wide, turned))
    assert np.median(np.subtract(after, before)) == pytest.approx(15, abs=3)


def test_what_it_draws_it_finds_again(shipped, digits):
    kinds, pose = np.arange(10), [[0.5, 0, 0.4], [0, 0.5, -0.2]]
    for kind, (each,) in enumerate(shipped.explain(shipped.draw(kinds, pose, size=(56, 56)))):
        assert each.kind == kind
        np.testing.assert_allclose(each.pose, pose, atol=0.1)
    samples = shipped.sample(20, kind=3, seed=0)
    assert np.mean([each.kind == 3 for (each,) in shipped.explain(samples)]) >= 0.9
    assert samples.std(0).max() > 0.2

    for digit, (each,) in zip(digits[0][::20], shipped.explain(digits[0][::20]), strict=True):
        again = shipped.draw(each.kind, each.pose, each.code)[..., 0]
        assert np.corrcoef(again.ravel(), digit.ravel())[0, 1] > 0.8


def test_predict_leaves_a_blank_empty_and_warns_of_other_things(shipped, tmp_path, caplog):
    stars = [np.maximum(drawn("cross"), drawn(kind, radius=14)) for kind in KINDS]
    np.savez(tmp_path / "x.npz", x_train=[on_paper(ink) for ink in [0 * stars[0], *stars]])
    (table,) = get_family("gcae").predict(shipped, PredictRequest([f"{tmp_path}/x.npz"], tmp_path))
    assert table.to_csv(index=False).splitlines()[1].endswith("[0]" + "," * 10)
    assert table["novelty"].max() > 1
    assert "No object was found in 1 picture" in caplog.text and "drawn badly" in caplog.text


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    loaded = tf.saved_model.load(export("gcae-mnist", tmp_path_factory.mktemp("export")))
    yield loaded.signatures  # which live only as long as what was loaded


def test_the_export_answers_as_the_model_does_on_damaged_digits(shipped, digits, served):
    random = np.random.default_rng(0)
    noisy = np.array([impulse_noise(digit / 255, random) for digit in digits[0]])[..., None]
    unrefined, found = (names(shipped.explain(noisy, steps)) for steps in (0, None))
    rows = np.flatnonzero(unrefined != found)[:5]
    assert len(rows) == 5
    for signature in ("serving_default", "serving_clusters"):
        outputs = served[signature](images=tf.constant(noisy[rows] / 255, tf.float32))
        assert outputs["name"].numpy().astype(str).tolist() == found[rows].tolist()


def test_the_export_gives_no_cluster_to_a_picture_of_several_digits(shipped, digits, served):
    seven, two, zero = (digits[0][np.flatnonzero(digits[1] == name)[1]] for name in "720")
    pictures = np.zeros((5, 60, 120, 1), "float32")
    places = [[(seven, 40)], [(seven, 5), (zero, 85)], [(two, 30), (zero, 52)], [], []]
    places[3] = [(each, 20 + 14 * n) for n, each in enumerate([two, zero, two, zero])]  # they touch
    for picture, own in zip(pictures, places, strict=True):
        for digit, left in own:
            picture[16:44, left : left + 28, 0] += digit / 255
    pictures = pictures.clip(0, 1)
    several = [False, True, True, True, False]
    assert [len(each) > 1 for each in shipped.explain(pictures)] == several
    for signature in ("serving_default", "serving_clusters"):
        outputs = served[signature](images=tf.constant(pictures))
        assert outputs["name"].numpy().astype(str).tolist() == ["7", "", "", "", ""]
        assert outputs["several"].numpy().tolist() == several
        assert not outputs["confidence"].numpy()[several].any()


def test_a_digit_on_ruled_paper_is_one_object(shipped, digits):
    random = np.random.default_rng(0)
    found = shipped.explain([ruled(digit / 255, random) for digit in digits[0][::2]])
    read = ["".join(each.name for each in objects) for objects in found]
    assert np.mean(read == digits[1][::2]) >= 0.9


def test_a_number_is_its_digits_and_a_damaged_digit_is_one(shipped, digits):
    rows = [np.flatnonzero(digits[1] == name)[1] for name in "7210"]
    number = 255 - np.pad(np.hstack(digits[0][rows]), 20)
    far_apart = np.hstack([digits[0][rows[0]], np.zeros((28, 90), "uint8"), digits[0][rows[3]]])
    on_a_table = np.pad(number[:, :50], 40, constant_values=30)
    found = shipped.explain([number, far_apart, on_a_table, number[:1, :1]])
    assert ["".join(each.name for each in own) for own in found] == ["7210", "70", "7", ""]
    assert len(shipped.explain([number], max_objects=1)[0]) == 1

    random = np.random.default_rng(0)
    for damage in (gap, stray_lines, impulse_noise):
        damaged = [damage(digit / 255, random) for digit in digits[0][::5]]
        assert {len(each) for each in shipped.explain(damaged)} == {1}
        enlarged = shipped.explain([each.resize((56, 56)) for each in damaged])
        assert sum(len(each) == 1 for each in enlarged) >= 16


def test_a_ghost_from_the_other_side_is_no_object_and_faint_writing_is(shipped, digits):
    order = np.random.default_rng(0).permutation(100)[:40]
    ink = ndimage.gaussian_filter(
        np.block([[*row] for row in digits[0][order].reshape(4, 10, 28, 28)]), 1
    )
    faint = np.uint8(235 - 0.2 * np.pad(ink, 20))
    ghost, writing = shipped.explain([faint[:, ::-1], faint])
    assert (len(ghost), len(writing)) == (0, 40)


def test_it_parts_digits_that_overlap(shipped, digits):
    pictures, labels = overlapping(Split.from_arrays(digits[0], digits[1].astype(int)), 30)
    found = shipped.explain(pictures, max_objects=2)
    assert max(map(len, found)) == 2
    assert (
        shares_right([[int(each.name) for each in objects] for objects in found], labels)[0] > 0.7
    )


@pytest.mark.parametrize("is_all_searched", [False, True])
def test_each_digit_of_a_page_is_found_once_in_reading_order_across_windows(
    shipped, digits, monkeypatch, is_all_searched
):
    if is_all_searched:
        monkeypatch.setattr(rereading, "_FEWEST_LONE", np.inf)
    order = np.random.default_rng(0).permutation(100)[:63]
    page, boxes = page_of(digits[0][order], 9)
    (found,) = shipped.explain([page])
    apart = np.abs(np.array([each.box for each in found])[:, None] - boxes).mean(2)
    assert sum(each.novelty > 1 for each in found) <= 3
    assert len(found) == 63 and np.mean(apart.min(0) < 4) > 0.9
    assert np.all(np.diff(apart.argmin(0)) > 0)
    assert np.mean([found[row].name for row in apart.argmin(0)] == digits[1][order]) > 0.93
    assert len(shipped.explain([page[:200]], max_objects=5)[0]) == 5


def test_a_blank_gives_nothing_and_an_unsuited_picture_a_message(shipped, digits):
    blanks = [np.zeros((50, 70), "uint8"), on_paper(np.zeros((400, 500)))]
    assert shipped.explain(blanks, max_objects=9) == [[], []]
    for photograph in (skimage.data.astronaut(), skimage.data.chelsea()):
        with pytest.raises(UsageError, match="no plain ground"):
            shipped.explain([photograph], max_objects=9)
    with pytest.raises(UsageError, match="over the limit of 50,000"):
        shipped.explain([np.tile(digits[0][0], (90, 90))], max_objects=9, object_size=10)


def test_predict_names_what_it_leaves_out(shipped, digits, tmp_path, caplog):
    Image.fromarray(skimage.data.astronaut()).save(tmp_path / "a.png")
    Image.fromarray(digits[0][0]).save(tmp_path / "b.png")

    def files(inputs):
        request = PredictRequest([str(inputs)], tmp_path, settings={"max_objects": 2})
        return pd.concat(get_family("gcae").predict(shipped, request))["file"].tolist()

    assert (
        set(files(tmp_path)) == {f"{tmp_path}/b.png"} and "a.png has no plain ground" in caplog.text
    )
    with pytest.raises(UsageError, match=r"a\.png has no plain ground"):
        files(tmp_path / "a.png")


def test_coco_json_and_overlays(digits, tmp_path):
    page, boxes = page_of(digits[0][5::20], 5)
    for folder in "ab":
        (tmp_path / folder).mkdir()
        Image.fromarray(page).save(tmp_path / folder / "page.png")
    flags = [f"--output={tmp_path}/found.json", f"--overlay={tmp_path}/a", "--set", "max_objects=9"]
    assert main(["predict", "gcae-mnist", f"{tmp_path}/a", f"{tmp_path}/b", *flags]) == 0
    drawn_on = {file.name for file in tmp_path.glob("a/*.png")} - {"page.png"}
    assert drawn_on == {"page.objects.png", "page-2.objects.png"}

    found = COCO(tmp_path / "found.json")
    own = found.imgToAnns[1]
    assert [found.cats[each["category_id"]]["name"] for each in own] == list(digits[1][5::20])
    assert min(found.cats) == 1 and all(isinstance(each["segmentation"], list) for each in own)
    masks = np.array([found.annToMask(each) for each in own])
    assert masks.sum((1, 2)).tolist() == [each["area"] for each in own]
    ink = page[..., 0] < 100
    assert np.sum(masks.any(0) & ink) / np.sum(masks.any(0) | ink) > 0.55

    truth = json.loads((tmp_path / "found.json").read_text())
    for each, box in zip(truth["annotations"], [*boxes.tolist()] * 2, strict=True):
        each["bbox"] = box
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    scoring = COCOeval(COCO(tmp_path / "truth.json"), found, "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[1] == pytest.approx(1)


def test_an_overlay_shows_names_in_any_script(shipped, digits):
    ((found,),) = shipped.explain([np.pad(digits[0][0], 20)])
    pixels = np.zeros((68, 68, 1), "uint8")
    shown = {overlay(pixels, [replace(found, name=name)], 10).tobytes() for name in "äſαж"}
    assert len(shown) == 4


def test_names_are_read_as_a_spreadsheet_saves_them_and_stay_text(digits, tmp_path):
    run = shutil.copytree(Run.open("gcae-mnist").path, tmp_path / "run")
    rows = "".join(f"={kind}é;{kind}\r\n" for kind in range(10))
    (run / "names.csv").write_text(f" Name;Cluster\r\n{rows}", "utf-8-sig")
    np.savez(tmp_path / "x.npz", x_train=digits[0][:2])
    flags = [f"--output={tmp_path}/x.csv", "--set", "refine_steps=0"]
    assert main(["predict", str(run), f"{tmp_path}/x.npz", *flags]) == 0
    table = pd.read_csv(tmp_path / "x.csv")
    assert table["name"].tolist() == [f"'={kind}é" for kind in table["cluster"]]
    for text, words in (("a,b\n1,2", "needs the columns"), ("cluster,name\n1,a\n1,b", "two names")):
        (run / "names.csv").write_text(text)
        with pytest.raises(UsageError, match=words):
            read_names(run)
