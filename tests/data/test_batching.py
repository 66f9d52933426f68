import numpy as np
import pytest

from tf_caps.data import index_batches


def take(dataset, count):
    steps, indices = zip(*dataset.take(count).as_numpy_iterator(), strict=True)
    return list(steps), np.stack(indices)


@pytest.mark.parametrize("size, batch_size", [(20, 5), (20, 6), (12, 30)])
def test_full_batches_walk_through_fresh_permutations(size, batch_size):
    steps, indices = take(index_batches(size, batch_size, seed=3), size)
    assert steps == list(range(size))
    assert indices.shape == (size, batch_size) and indices.dtype == np.int64
    epochs = indices.reshape(-1, size)
    assert (np.sort(epochs) == np.arange(size)).all()
    assert len(np.unique(epochs, axis=0)) == len(epochs)


@pytest.mark.parametrize("size, batch_size, start", [(20, 6, 7), (20, 5, 4), (3, 8, 5), (1, 4, 2)])
def test_a_later_start_continues_the_same_stream(size, batch_size, start):
    steps, indices = take(index_batches(size, batch_size, seed=1), start + 9)
    later_steps, later_indices = take(index_batches(size, batch_size, seed=1, start=start), 9)
    assert later_steps == steps[start:]
    np.testing.assert_array_equal(later_indices, indices[start:])


def test_starting_very_late_replays_nothing():
    _, indices = take(index_batches(50, 8, seed=0, start=10**12), 9)
    _, later = take(index_batches(50, 8, seed=0, start=10**12 + 8), 1)
    np.testing.assert_array_equal(later[0], indices[8])


def test_the_seed_changes_the_order():
    first, second = (take(index_batches(50, 50, seed), 1)[1] for seed in (0, 1))
    assert (first != second).any()


def test_the_batch_size_is_static():
    step, indices = index_batches(10, 4, seed=0).element_spec
    assert step.shape == [] and indices.shape == [4]


def test_no_examples_is_an_error_and_not_an_endless_wait():
    with pytest.raises(ValueError, match="must be positive"):
        index_batches(0, 4, seed=0)
