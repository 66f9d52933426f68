"""The pieces of the method, each against something that is worked out apart."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from support.figures import drawn

from tf_caps.clustering.partition import partition
from tf_caps.data import Split
from tf_caps.errors import UsageError
from tf_caps.models.gcae import GcaeConfig, GenerativeCapsuleAutoencoder, score, start, viewing
from tf_caps.models.gcae.curriculum import SortedViews
from tf_caps.models.gcae.score import Candidates

SMALL = GcaeConfig(image_shape=(12, 12, 1), num_clusters=3, num_parts=2, code_size=2)
VIEWS = np.random.default_rng(0).random((4, 12, 12, 1), "float32")


def made(**changes):
    keras.utils.set_random_seed(0)
    return GenerativeCapsuleAutoencoder(replace(SMALL, **changes))


def test_the_score_is_the_log_density_of_the_joint_distribution():
    model, kinds = made(), np.array([0, 2, 1, 2], "int32")
    model.capsules.log_shares.assign(np.log([0.5, 0.2, 0.3]))
    latents = np.random.default_rng(1).normal(size=(4, 9)).astype("float32")
    chosen = model.capsules.choose(kinds)
    means, logits = map(np.asarray, chosen.mixture(chosen.place(latents), (12, 12)).components())
    pixels = logsumexp(stats.norm.logpdf(VIEWS[:, None], means, 0.25), 1, softmax(logits, 1))
    priors = stats.norm.logpdf(latents).sum(1) + np.log([0.5, 0.3, 0.2, 0.3])
    expected = pixels.sum((1, 2, 3)) + priors
    np.testing.assert_allclose(score.score(tf.constant(VIEWS), chosen, latents), expected, 1e-4)
    joint = model.distribution().joint
    np.testing.assert_allclose(
        joint.log_prob(kind=kinds, latents=latents, image=VIEWS), expected, 1e-4
    )


def test_the_bound_lies_below_the_marginal_and_passes_on_gradients():
    model = made(image_shape=(3, 3, 1), refine_steps=0)
    distribution = model.distribution()
    views = distribution.sample(20, seed=(0, 1))
    drawn_from = distribution.joint.sample(3000, seed=(2, 3))
    images = distribution.joint.model["image"](drawn_from["kind"], drawn_from["latents"])
    marginal = logsumexp(images.log_prob(views[:, None]), 1) - np.log(3000)
    with tf.GradientTape() as tape:
        tape.watch(views)
        bound = distribution.log_prob(views)
    assert 0 < np.mean(marginal - bound) < 10
    assert np.abs(tape.gradient(bound, views)).min() > 0


def test_only_a_shortlist_draws_when_there_are_many_kinds(monkeypatch):
    model, drawn_at_once, right = made(num_clusters=100), [], score.score

    def counting(views, *rest):
        drawn_at_once.append(len(views))
        return right(views, *rest)

    monkeypatch.setattr(score, "score", counting)
    before, after = (model.search(tf.constant(VIEWS), steps) for steps in (0, 6))
    assert max(drawn_at_once) == 4 * 10
    assert np.all(after.scores[:, 0] > before.scores[:, 0])


def test_the_partition_keeps_parts_of_very_uneven_size():
    points, labels = make_blobs([600, 150, 40, 15], 6, random_state=0)
    parts, neighbors = partition(points, 4, seed=0)
    assert adjusted_rand_score(labels, parts) == 1
    distances = np.linalg.norm(points[:50, None] - points, axis=2)
    np.testing.assert_array_equal(neighbors[:50], np.argsort(distances)[:, 1:11])


def test_a_home_lies_along_its_ink():
    bar = np.zeros((29, 29, 1))
    bar[4:25, 20:23] = 1
    ((length, width, angle, _, x, y),) = start.homes_on(bar, 1)
    np.testing.assert_allclose([abs(np.sin(angle)), x, y], [1, 0.5, 0], atol=1e-3)
    assert np.exp(length - width) > 5


@pytest.mark.parametrize(("weight", "expected"), [(0, [0, 0, 0, 1]), (1.5, [0, 0, 0, 0])])
def test_a_view_moves_for_a_clear_lead_unless_its_neighbours_object(weight, expected):
    curriculum = SortedViews(made(neighbor_weight=weight), Split.from_arrays(VIEWS))
    kinds = np.array([[0, 1, 2], [0, 1, 2], [1, 0, 2], [1, 0, 2]])
    scores = np.array([[99, 0, 0], [99, 0, 0], [99, 97, 0], [99, 80, 0]])
    assert curriculum._sorted(Candidates(kinds, None, scores)).tolist() == expected


def test_contrast_is_the_only_term_by_which_a_rival_capsule_learns():
    batch = {"view": tf.constant(VIEWS), "kind": np.zeros(4, "int32")}
    for weight in (0.0, 8.0):
        model = made(contrast_weight=weight)
        with tf.GradientTape() as tape:
            loss = model.loss_terms(batch, training=False)["loss"]
        homes, heads = tape.gradient(loss, [model.capsules.homes, model.guesser.heads])
        assert np.any(homes[1:]) == bool(weight)
        assert np.any(heads[:, 1:3, :-1])


def test_fog_goes_and_a_filled_shape_stays():
    block = drawn("block", (28, 28), (13.5, 13.5), 10)[None, ..., None]
    np.testing.assert_array_equal(viewing.without_fog(tf.constant(block)), block)
    assert np.abs(viewing.without_fog(tf.maximum(block, 0.15)) - block).mean() < 0.02


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda model: model.explain(np.zeros((28, 28))), "single picture in a list"),
        (lambda model: model.explain(np.zeros((28, 28, 1))), "single picture in a list"),
        (lambda model: model.explain([np.full((9, 9), 200.0)]), "Rescale"),
        (lambda model: model.explain([], max_objects=0), "max_objects is 0"),
        (lambda model: model.draw(3), "from 0 to 2"),
        (lambda model: model.draw(0, code=[1, 2, 3]), r"code \[...,2\]"),
    ],
)
def test_a_mistake_is_named(use, words):
    with pytest.raises(UsageError, match=words):
        use(made())
