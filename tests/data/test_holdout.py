import numpy as np
import pytest

from tf_caps.data import Split
from tf_caps.data.holdout import RowOrder, complete, held_out

SPREAD = [RowOrder.BY_CLASS, RowOrder.NEIGHBOURS]


def numbered(count):
    return Split.from_arrays(np.zeros((count, 1, 1), np.uint8), np.arange(count))


@pytest.mark.parametrize("order", RowOrder)
def test_every_row_lands_in_exactly_one_split(order):
    for count in [*range(3, 130), 1001]:
        parts = complete("", {"train": numbered(count)}, order).values()
        assert min(map(len, parts)) >= 1
        assert sorted(np.concatenate([part.labels for part in parts])) == list(range(count))


@pytest.mark.parametrize(
    "count, sizes", [(1500, [1100, 100, 300]), (100_000, [75_000, 5000, 20_000])]
)
def test_sizes_are_a_fifth_then_a_twelfth_up_to_5000(count, sizes):
    parts = complete("", {"train": numbered(count)}, RowOrder.NEIGHBOURS)
    assert list(map(len, parts.values())) == sizes


def test_given_splits_are_left_alone():
    given = {name: numbered(30) for name in ("train", "validation", "test")}
    assert complete("", given) == given


@pytest.mark.parametrize("order", SPREAD)
@pytest.mark.parametrize("size", [200, 5000])
@pytest.mark.parametrize("arrange", [np.repeat, np.tile], ids=["sorted", "taking turns"])
def test_every_class_gets_its_share(order, size, arrange):
    labels = arrange(np.arange(10), size // 10)
    shares = np.bincount(labels[held_out(size, size // 5, order)], minlength=10) / (size // 10)
    assert shares.min() >= 0.05 and shares.max() <= 0.35


def test_many_small_classes_of_files_all_reach_the_test_split():
    labels = np.repeat(np.arange(300), 10)
    assert len(set(labels[held_out(3000, 600, RowOrder.BY_CLASS)])) == 300
