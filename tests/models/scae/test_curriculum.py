import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import adjusted_rand_score

from tf_caps.data import Split
from tf_caps.models.scae.curriculum import NeighborPairs
from tf_caps.models.scae.neighbors import nearest_neighbors, search_blocks
from tf_caps.models.scae.restarts import correct_weak_groups, restart_weak_groups

KINDS = np.arange(60) % 3


def three_kinds():
    """Noisy images whose kind is the third of the rows that is bright."""
    bright = (np.arange(12) // 4 == KINDS[:, None])[:, :, None, None]
    return np.float32(0.8 * bright + 0.2 * np.random.default_rng(0).random((60, 12, 12, 1)))


def test_neighbours_are_the_other_rows_of_highest_cosine():
    codes = np.random.default_rng(0).normal(3, 1, (40, 6))
    centred = codes - codes.mean(0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    np.testing.assert_array_equal(nearest_neighbors(codes, 4), np.argsort(-unit @ unit.T)[:, 1:5])


def test_too_few_rows_still_give_neighbours():
    assert nearest_neighbors(np.eye(2), 3).tolist() == [[1, 1, 1], [0, 0, 0]]
    assert nearest_neighbors(np.ones((1, 2)), 2).tolist() == [[0, 0]]


def test_blocks_cover_every_row_once():
    blocks = search_blocks(130_001)
    assert max(map(len, blocks)) <= 60_000
    np.testing.assert_array_equal(np.sort(np.concatenate(blocks)), np.arange(130_001))


def test_an_image_is_paired_with_itself_and_after_mining_with_another_of_its_kind(build):
    pairs = NeighborPairs(build("quick", mine_at=(0.0,)), Split.from_arrays(three_kinds()))
    np.testing.assert_array_equal(*next(iter(pairs.batches(0))).values())
    pairs.at_milestone(0)
    images, partners = next(iter(pairs.batches(0))).values()
    assert np.abs(images - partners).max((1, 2, 3)).min() > 0.1
    np.testing.assert_array_equal(images > 0.5, partners > 0.5)


@pytest.mark.parametrize("mine_by", ["edges", "central_edges"])
def test_edges_pair_images_by_their_stripes_whichever_side_is_dark(build, mine_by):
    y, x = np.indices((12, 12))
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (60, 1, 1))
    stripes = np.sin(np.stack([x, y, x + y])[KINDS] + phases)[..., None] / 2 + 0.5
    model = build("quick", mine_at=(0.0,), mine_by=mine_by, neighbors=15)
    pairs = NeighborPairs(model, Split.from_arrays(np.float32(stripes)))
    pairs.at_milestone(0)
    assert np.all(KINDS[pairs.neighbors.numpy()] == KINDS[:, None])


def with_groups(build, *groups):
    """A model whose groups give `three_kinds` these clusters, and pairs of one kind."""
    model, images = build("quick", num_groups=len(groups)), three_kinds()
    summary = np.c_[model.part_encoder(images)["summary"], np.ones(60)]
    wanted = 30 * np.hstack([np.eye(3)[clusters] for clusters in groups])
    fitted = np.float32(np.linalg.lstsq(summary, wanted)[0].T)
    model.object_layers[0].set_presence_weights(fitted[:, :-1], fitted[:, -1])
    pairs = tf.data.Dataset.from_tensors({"image": images, "partner": np.roll(images, 3, 0)})
    return model, pairs


def test_only_the_weak_group_is_restarted(build):
    model, pairs = with_groups(build, KINDS, KINDS % 2)
    before = model.object_layers[0].presence_weights()[0].numpy()
    restart_weak_groups(model, pairs, (0, 0))
    kept = np.all(model.object_layers[0].presence_weights()[0] == before, axis=1)
    assert kept.tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("first", [KINDS, KINDS // 2], ids=["one is right", "both are wrong"])
def test_groups_that_merge_kinds_are_corrected(build, first):
    model, pairs = with_groups(build, first, KINDS % 2)
    correct_weak_groups(model, pairs)
    groups = model.encode(three_kinds())["prior"].numpy().reshape(60, 2, 3).argmax(-1).T
    assert [adjusted_rand_score(KINDS, clusters) for clusters in groups] == [1, 1]
