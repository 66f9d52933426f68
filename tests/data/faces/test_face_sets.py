"""Published sets, as small files in their formats. Each image's shade is its number."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support.image_files import pixels, splits, write_image

from tf_caps.data import load_faces
from tf_caps.errors import UsageError


def shaded(path, shade):
    write_image(path, np.full((6, 4, 3), shade, np.uint8), format="PNG")


def found(data):
    """For each split, the labels of its images by their shades."""
    return [
        dict(zip(pixels(part.images)[:, 0, 0, 0].tolist(), part.labels.tolist(), strict=True))
        for part in splits(data)
    ]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("suffix", ["txt", "csv"])
def test_part_of_celeba_keeps_its_official_partition(tmp_path, zipped, suffix):
    rows = [(1, 1, -1, 0), (2, 1, 1, 0), (3, -1, -1, 0), (4, -1, 1, 1), (5, 1, 1, 2)]
    if suffix == "txt":
        attributes = "5\nBald Young \n" + "".join(
            f"{n:06}.jpg {a:2} {b:2}\n" for n, a, b, _ in rows
        )
        partition = "".join(f"{n:06}.jpg {part}\n" for n, *_, part in rows)
    else:
        attributes = "image_id,Bald,Young\n" + "".join(
            f"{n:06}.jpg,{a},{b}\n" for n, a, b, _ in rows
        )
        partition = "image_id,partition\n" + "".join(f"{n:06}.jpg,{p}\n" for n, *_, p in rows)
    (tmp_path / f"list_attr_celeba.{suffix}").write_text(attributes)
    (tmp_path / f"list_eval_partition.{suffix}").write_text(partition)
    for number in (1, 3, 4, 5):
        shaded(tmp_path / "img_align_celeba" / f"{number:06}.jpg", number)
    if zipped:
        shutil.make_archive(tmp_path / "img_align_celeba", "zip", tmp_path, "img_align_celeba")
        shutil.rmtree(tmp_path / "img_align_celeba")

    assert found(load_faces(str(tmp_path), 4)) == [{1: [1, 0], 3: [0, 0]}, {4: [0, 1]}, {5: [1, 1]}]
    with pytest.raises(UsageError, match=r"no label 'Bold'\. The nearest is Bald"):
        load_faces(str(tmp_path), 4, ["Bold"])


@pytest.mark.real_data
def test_real_celeba_has_the_labels_of_its_list(real_data):
    data = load_faces(str(real_data / "celeba"), 8)
    table = pd.read_csv(real_data / "celeba/list_attr_celeba.txt", sep=r"\s+", skiprows=1)
    assert data.label_names == tuple(table.columns)
    files = [name.rpartition("/")[2] for name in data.test.images.names]
    assert min(files) >= "182638.jpg"
    np.testing.assert_array_equal(data.test.labels, table.loc[files] > 0)


def test_emotionet_finds_images_by_url_and_draws_a_test_part_for_each_fold(tmp_path):
    lines = ["'URL','URL orig','AU 1','AU 2','AU 3'"]
    for number in range(12):
        lines.append(
            f"'http://example.invalid/i/N_{number}.jpg','x',{number % 2},{999 * (number < 6)},999"
        )
        shaded(tmp_path / "images" / f"N_{number}.jpg", number)
    (tmp_path / "EmotioNet_FACS_aws_2020_24600.csv").write_text("\n".join(lines))

    first, second = (load_faces(str(tmp_path), 4, fold=fold) for fold in (0, 1))
    assert first.label_names == ("AU1", "AU2")
    train, validation, test = found(first)
    assert train | validation | test == {n: [n % 2, -(n < 6)] for n in range(12)}
    assert len(test) == 3 and test.keys() != found(second)[2].keys()


def test_bp4d_folds_share_no_subject(tmp_path):
    subjects = ["F001", "F003", "F004", "M001"]  # in the folds 0, 1, 2 and 0
    (tmp_path / "AU_OCC").mkdir()
    for number, subject in enumerate(subjects):
        (tmp_path / f"AU_OCC/{subject}_T1.csv").write_text("0,1,2,3\n7,1,0,9\n8,0,9,9\n")
        for frame in (6, 7, 8):
            shaded(tmp_path / subject / "T1" / f"{frame:04}.jpg", 10 * number + frame)

    for fold, tested in enumerate([{0, 3}, {1}, {2}]):
        data = load_faces(str(tmp_path), 4, fold=fold)
        parts = [{shade // 10 for shade in part} for part in found(data)]
        assert parts[2] == tested and all(parts) and sum(map(len, parts)) == 4
    assert data.label_names == ("AU1", "AU2")
    assert found(data)[2] == {27: [1, 0], 28: [0, -1]}


@pytest.mark.parametrize("first_frame", [0, 1])
def test_disfa_is_present_from_intensity_two(tmp_path, first_frame):
    for subject in ("SN001", "SN006", "SN003"):
        labels = tmp_path / "ActionUnit_Labels" / subject
        labels.mkdir(parents=True)
        (labels / f"{subject}_au12.txt").write_text("1,1\n2,2\n")
        (labels / f"{subject}_au4.txt").write_text("1,5\n2,0\n")
        for frame in (0, 1):
            shaded(tmp_path / "frames" / subject / f"{first_frame + frame}.png", frame)
    data = load_faces(str(tmp_path), 4)
    assert data.label_names == ("AU4", "AU12")
    assert found(data) == [{0: [1, 0], 1: [0, 1]}] * 3
    assert all("SN001" in name for name in data.test.images.names)
