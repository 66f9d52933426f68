import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from support.runs import TINY_SCAE

from tf_caps.data import Split
from tf_caps.errors import UsageError
from tf_caps.models.scae.dealing import DealtCapsules, majority
from tf_caps.training import train

KINDS = np.arange(60) % 3
BANDS = (np.arange(12) // 4 == KINDS[:, None])[:, :, None, None]
IMAGES = np.float32(0.8 * BANDS + 0.2 * np.random.default_rng(0).random((60, 12, 12, 1)))


def test_cuts_outvote_one_that_joins_two_kinds_and_each_others_slips():
    joined = np.where(KINDS == 2, 1 + np.arange(60) % 2, 0)
    slipped = [(KINDS + turn + (np.arange(60) // 5 == turn)) % 3 for turn in range(4)]
    assert adjusted_rand_score(KINDS, majority([joined, *slipped], 3)) == 1


@pytest.mark.parametrize(("capsules", "each"), [(None, 1), (6, 2)])
def test_each_kind_has_its_own_capsules_for_a_while(build, capsules, each):
    model = build("paper-objective", steps=8, batch_size=60, num_objects=capsules)
    curriculum = DealtCapsules(model, Split.from_arrays(IMAGES))
    assert curriculum.milestones == [2, 4]
    assert np.all(next(iter(curriculum.batches(1)))["allowed"] == 0)
    curriculum.at_milestone(2)
    during, after = (next(iter(curriculum.batches(step))) for step in (3, 4))
    assert np.all(after["allowed"] == 1)
    allowed, kinds = during["allowed"].numpy(), np.mean(during["image"], (2, 3)).argmax(1) // 4
    np.testing.assert_array_equal(allowed @ allowed.T, each * (kinds[:, None] == kinds))


@pytest.mark.parametrize("layers", [1, 2])
def test_a_capsule_that_is_not_allowed_explains_nothing(build, layers):
    model, allowed = build("paper-objective", object_layers=layers), np.eye(4, dtype="float32")
    for layer, objects in model.levels(model.parts_of(IMAGES[:4]) | {"allowed": allowed}):
        np.testing.assert_array_equal(layer.explain(objects).posterior > 0, allowed)


@pytest.mark.parametrize("span", [(0.5,), (0.5, 0.5), (0.6, 0.2), (0.1, 0.2, 0.3), (0.5, 1.5)])
def test_a_span_must_be_two_rising_fractions(build, span):
    with pytest.raises(UsageError, match="deal_between"):
        build("paper-objective", deal_between=span)


def test_a_training_that_deals_sorts_by_its_capsules(tmp_path):
    settings = TINY_SCAE | {"steps": 300, "batch_size": 30, "num_objects": None, "ground": "scene"}
    run = train(
        "scae", settings | {"data": IMAGES}, preset="paper-objective", run_dir=tmp_path / "run"
    )
    assert adjusted_rand_score(KINDS, run.load_model().cluster(IMAGES)) == 1
    assert "What each capsule explains" in (run.path / "report.html").read_text()
