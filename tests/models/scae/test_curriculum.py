import numpy as np
import pytest
import tensorflow as tf
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score

from tf_caps.data import Split, load_images
from tf_caps.models.scae.curriculum import NeighborPairs
from tf_caps.models.scae.restarts import correct_weak_groups, restart_weak_groups
from tf_caps.training import train

KINDS = np.arange(60) % 3


def three_kinds():
    """Noisy images whose kind is the third of the rows that is bright."""
    bright = (np.arange(12) // 4 == KINDS[:, None])[:, :, None, None]
    return np.float32(0.8 * bright + 0.2 * np.random.default_rng(0).random((60, 12, 12, 1)))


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


def digits_kept(shares):
    digits = load_images("mnist-5k").train
    kept = np.random.default_rng(3).random(len(digits)) < np.array(shares)[digits.labels]
    return digits.subset(np.flatnonzero(kept))


def started(build, digits):
    settings = {"image_shape": (28, 28, 1), "num_clusters": len(set(digits.labels))}
    pairs = NeighborPairs(build("quick", **settings, batch_size=1000), digits)
    pairs.at_milestone(0)
    return pairs


def test_classes_of_ten_to_one_are_found_and_shown_equally_often(build):
    digits = digits_kept([1, 0, 0.1, 0, 0.5, 0, 0.1, 0, 0, 0])
    pairs = started(build, digits)
    assert adjusted_rand_score(digits.labels, pairs.kinds.numpy()) > 0.9
    images = digits.read(np.arange(len(digits)))
    label_of = {image.tobytes(): label for image, label in zip(images, digits.labels, strict=True)}
    for shown in next(iter(pairs.batches(0))).values():
        counts = np.bincount([label_of[image.tobytes()] for image in shown.numpy()])
        np.testing.assert_allclose(counts[::2], 250, atol=60)


def test_even_classes_are_left_alone(build):
    assert not started(build, digits_kept([0.3] * 5 + [0] * 5)).kinds.numpy().any()


@pytest.mark.slow
def test_the_default_recipe_sorts_ten_digits_of_ten_to_one(tmp_path):
    digits = digits_kept(0.1 ** np.linspace(1, 0, 10))
    data = digits.read(np.arange(len(digits))), digits.labels
    assert train("scae", {"data": data, "steps": 500}, run_dir=tmp_path).metrics["lin_match"] > 0.9


def with_groups(build, *groups, source="encoder"):
    """A model whose groups give `three_kinds` these clusters, and pairs of one kind."""
    sizes = {"num_groups": len(groups), "capsule_layers": (32,), "capsule_hidden": 32}
    model, images = build("quick", presence_source=source, **sizes), three_kinds()
    layer, parts = model.objects, model.part_encoder(images)
    codes = layer.encoder(parts)
    layer.presence.calibrate(layer.decoder, codes)
    read = layer.presence.read(layer.decoder, codes, parts["summary"], training=False)
    wanted = 30 * np.hstack([np.eye(3)[clusters] for clusters in groups]).T
    inputs = layer.presence.last_inputs(read).numpy()
    inputs = np.broadcast_to(inputs, (60, len(wanted), inputs.shape[2])).transpose(1, 0, 2)
    fits = [LinearRegression().fit(*pair) for pair in zip(inputs, wanted, strict=True)]
    kernel, bias = np.float32([f.coef_ for f in fits]), np.float32([f.intercept_ for f in fits])
    layer.presence.set_last_weights(layer.decoder, kernel, bias)
    pairs = tf.data.Dataset.from_tensors({"image": images, "partner": np.roll(images, 3, 0)})
    return model, pairs


def test_groups_are_judged_by_what_they_answer_in_training(build):
    model = build("quick", presence_source="capsules")
    layer, codes = model.objects, model.objects.encoder(model.part_encoder(three_kinds()))
    layer.presence.calibrate(layer.decoder, codes)
    outside, within = (
        layer.presence.read(layer.decoder, codes, None, training).logits
        for training in (False, True)
    )
    np.testing.assert_allclose(outside, within, atol=1e-3)


def test_only_the_weak_group_is_restarted(build):
    model, pairs = with_groups(build, KINDS, KINDS % 2)
    layer = model.objects
    before = layer.presence.last_weights(layer.decoder)[0].numpy()
    restart_weak_groups(model, pairs, (0, 0))
    kept = np.all(layer.presence.last_weights(layer.decoder)[0] == before, axis=1)
    assert kept.tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("first", [KINDS, KINDS // 2], ids=["one is right", "both are wrong"])
@pytest.mark.parametrize("source", ["encoder", "capsules"])
def test_groups_that_merge_kinds_are_corrected(build, first, source):
    model, pairs = with_groups(build, first, KINDS % 2, source=source)
    correct_weak_groups(model, pairs)
    groups = model.encode(three_kinds())["prior"].numpy().reshape(60, 2, 3).argmax(-1).T
    assert [adjusted_rand_score(KINDS, clusters) for clusters in groups] == [1, 1]
