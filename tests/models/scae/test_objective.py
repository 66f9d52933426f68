"""The loss against the method's formulas, in the released forms and in the paper's."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage, stats

from tf_caps.layers.capsules.edges import sobel_target

IMAGES = tf.random.stateless_uniform((4, 12, 12, 1), (0, 0))


@pytest.mark.parametrize("paper_forms", [False, True])
def test_every_object_term_matches_numpy(build, paper_forms):
    forms = {"normalize_votes": True, "dummy_vote": False, "posterior_mass": "unnormalized"}
    model = build("paper", **(forms if paper_forms else {}))
    parts = model.part_encoder(model.on_canvas(IMAGES))
    votes = model.objects.explain(model.levels(parts)[0].objects).votes
    poses, present = parts["poses"].numpy(), parts["presence"].numpy()
    weights = votes["vote_presence"].numpy().astype(float)
    density = stats.norm.pdf(poses[:, None], votes["votes"], votes["scales"][..., None]).prod(-1)
    joint = weights * density
    if paper_forms:
        likelihood, mass = joint.sum(1) / weights.sum((1, 2))[:, None], joint.sum(2)
    else:
        likelihood = joint.sum(1) + 1e-4
        mass = np.sum(joint / likelihood[:, None], 2)
    prior = weights.max(2)
    expected = {
        "parts": -np.sum(present * np.log(likelihood), 1).mean(),
        "prior_within": np.mean((prior.sum(1) - 4 / 3) ** 2),
        "prior_between": np.mean((prior.sum(0) - 4 / 3) ** 2),
        "posterior_within": stats.entropy(mass, axis=1).mean(),
        "posterior_between": -stats.entropy(mass.sum(0)),
    }
    terms = {name: float(term) for name, term in model.loss_terms(IMAGES, False).items()}
    assert {name: terms[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    loss, *unweighted = terms.values()
    assert loss == pytest.approx(np.dot([1, 1, 10, 2, 0.35, 0.7, 0.2], unweighted), rel=1e-5)


def test_the_papers_vote_likelihood_by_hand(build):
    model = build("paper", normalize_votes=True, dummy_vote=False, posterior_mass="unnormalized")
    model.set_weights([np.zeros(weight.shape) for weight in model.weights])
    # Each of 3 parts is half present with scale 0.51, and gets 4 votes of weight 1/4 at 0.51^2.
    scale = np.log1p(np.exp(0.5)) + 0.01
    density = np.exp(-((0.51 - 0.51**2) ** 2) / scale**2) / (2 * np.pi * scale**2) ** 3
    parts = float(model.loss_terms(IMAGES, False)["parts"])
    assert parts == pytest.approx(-3 * 0.5 * np.log(density / 3), rel=1e-5)
    np.testing.assert_allclose(model(IMAGES)["posterior"], 3 * density / 4, rtol=1e-4)


def test_object_terms_reach_the_part_encoder_through_special_features_only(build):
    model = build("paper")
    parts = model.part_encoder(model.on_canvas(IMAGES))
    with tf.GradientTape() as tape:
        tape.watch(parts)
        account = model.objects.explain(model.levels(parts)[0].objects)
    gradients = tape.gradient([account.explanation.score, account.prior, account.posterior], parts)
    assert [name for name, gradient in gradients.items() if gradient is not None] == ["features"]


def test_sobel_target_matches_scipy():
    images = np.random.default_rng(0).random((2, 6, 7, 3), "float32")
    found = sobel_target(tf.constant(images)).numpy()
    for example, channel in np.ndindex(2, 3):
        plane = images[example, ..., channel]
        edges = sum(ndimage.sobel(plane, axis, mode="mirror") for axis in (0, 1))
        edges = np.abs(edges - np.median(edges))
        expected = (edges - edges.min()) / np.ptp(edges)
        np.testing.assert_allclose(found[example, ..., channel], expected, atol=1e-5)
