import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose
from scipy import ndimage

from tf_caps.distributions import TemplateMixture, template_mixture
from tf_caps.errors import UsageError

tfd = tfp.distributions

SIZE = (6, 7)
RANDOM = np.random.default_rng(0)
TEMPLATES, MASKS = RANDOM.uniform(size=(3, 4, 5, 2)), RANDOM.uniform(size=(3, 4, 5))
POSES = 0.6 * np.eye(2, 3) + RANDOM.uniform(-0.25, 0.25, (3, 2, 3))
PRESENCE, COLORS = RANDOM.uniform(size=3), RANDOM.uniform(size=(3, 2))
IMAGES = RANDOM.uniform(size=(4, *SIZE, 2))
BACKGROUND, BACKGROUND_LOGIT, SCALE, TEMPERATURE = 0.3, -2.0, 0.2, 0.5
VARIANTS = ["alpha", "opacity", "temperature"]


def warp(planes):
    """[M,h,w] to [H,W,M], by SciPy."""
    canvas = np.stack(np.meshgrid(np.linspace(-1, 1, SIZE[1]), np.linspace(-1, 1, SIZE[0])), -1)
    warped = []
    for plane, pose in zip(planes, POSES, strict=True):
        points = (canvas - pose[:, 2]) @ np.linalg.inv(pose[:, :2]).T
        texels = (points[..., ::-1] + 1) * (np.array(plane.shape) - 1) / 2
        coordinates = np.moveaxis(texels, -1, 0)
        warped.append(ndimage.map_coordinates(plane, coordinates, order=1, mode="grid-constant"))
    return np.stack(warped, -1)


def means_and_weights(variant):
    """Both [H,W,C,M+1]."""
    parts = np.stack([warp(TEMPLATES[..., c]) * COLORS[:, c] for c in range(2)], -2)
    means = np.insert(parts, 0, BACKGROUND, -1)
    if variant == "temperature":
        weights = np.exp(means / TEMPERATURE) * np.insert(PRESENCE, 0, 1)
    else:
        masks = np.exp(warp(MASKS)) if variant == "alpha" else warp(MASKS)
        weights = np.insert(masks * PRESENCE, 0, np.exp(BACKGROUND_LOGIT), -1)[:, :, None]
    return means, np.broadcast_to(weights / weights.sum(-1, keepdims=True), means.shape)


def make(variant="alpha", dtype="float64", **changes):
    arguments = {
        "templates": TEMPLATES.astype(dtype),
        "alpha_logits": MASKS if variant == "alpha" else None,
        "opacity": MASKS if variant == "opacity" else None,
        "poses": POSES,
        "presence": PRESENCE,
        "image_size": SIZE,
        "colors": COLORS,
        "background": BACKGROUND,
        "background_logit": BACKGROUND_LOGIT,
        "scale": SCALE,
        "temperature": TEMPERATURE,
    }
    return TemplateMixture(**arguments | changes)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("backend", "dtype", "tolerance"), [("fused", "float32", 1e-4), ("auto", "float64", 1e-9)]
)
def test_matches_a_mixture_of_stock_parts(variant, backend, dtype, tolerance):
    means, weights = means_and_weights(variant)
    pixels = tfd.MixtureSameFamily(tfd.Categorical(probs=weights), tfd.Normal(means, SCALE))
    stock, ours = tfd.Independent(pixels, 3), make(variant, dtype, backend=backend)
    images = IMAGES.astype(dtype)
    assert_allclose(ours.log_prob(images), stock.log_prob(IMAGES), rtol=tolerance)
    assert_allclose(ours.mean(), stock.mean(), atol=tolerance)
    assert_allclose(ours.variance(), stock.variance(), atol=tolerance)
    assert_allclose(
        ours.posterior_marginal(images).probs_parameter(),
        pixels.posterior_marginal(IMAGES).probs_parameter(),
        atol=tolerance,
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_components_and_reconstruction(variant):
    means, weights = means_and_weights(variant)
    mixture = make(variant, presence=np.tile(PRESENCE, (2, 1, 1)))

    got_means, got_logits = mixture.components()
    assert got_means.shape == (2, 1, 4, *SIZE, 2)
    assert got_logits.shape == (2, 1, 4, *SIZE, 2 if variant == "temperature" else 1)
    assert_allclose(np.moveaxis(got_means[1, 0], 0, -1), means, atol=1e-12)

    heaviest = np.take_along_axis(means, weights.argmax(-1)[..., None], -1)[..., 0]
    assert_allclose(mixture.reconstruction()[1, 0], heaviest, atol=1e-12)


def test_channels_of_a_pixel_choose_their_components_independently():
    # A white part and a black background of equal weight; `log_prob` sums over channels.
    ones = np.ones((1, 2, 2, 2))
    mixture = TemplateMixture(ones, 0 * ones[..., 0], [np.eye(2, 3)], [1.0], (2, 2), scale=0.01)
    is_white = mixture.sample(2000, seed=(0, 1)).numpy() > 0.5
    assert abs(is_white.mean() - 0.5) < 0.02
    assert abs(is_white.all(-1).mean() - 0.25) < 0.02


def test_colours_default_to_one():
    assert_allclose(
        make(colors=None).log_prob(IMAGES), make(colors=np.ones((3, 2))).log_prob(IMAGES)
    )


def test_shared_templates_reach_the_op_once(monkeypatch):
    seen = []

    def record(images, parts, backend):
        seen.append(parts)
        return parts.scale

    monkeypatch.setattr(template_mixture, "template_log_likelihood", record)
    mixture = make(poses=np.tile(POSES, (4, 1, 1, 1)))
    mixture.log_prob(IMAGES)
    mixture[:2].log_prob(IMAGES[:, None])
    tf.function(mixture.log_prob).get_concrete_function(tf.TensorSpec([None, *SIZE, 2], "float64"))
    assert [(p.templates.shape[0], p.alpha_logits.shape[0]) for p in seen] == [(1, 1)] * 3


def test_an_empty_batch_has_no_densities():
    assert make(dtype="float32").log_prob(tf.zeros([0, *SIZE, 2])).shape == (0,)


def test_an_image_of_another_size_is_refused_even_if_traced_with_none():
    with pytest.raises(UsageError, match=r"shape \[4, 5, 7, 2\], but must be \[\.\.\., 6, 7, C\]"):
        make().log_prob(IMAGES[:, 1:])
    traced = tf.function(make().log_prob, input_signature=[tf.TensorSpec([None] * 4, "float64")])
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(IMAGES[:, 1:])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"opacity": MASKS}, "exclude each other"),
        ({"image_size": 28}, r"\(H, W\)"),
        ({"poses": np.zeros((3, 3, 3))}, r"\[\.\.\., M, 2, 3\]"),
        ({"alpha_logits": MASKS[:, 1:]}, "h = 4"),
        ({"templates": tf.zeros([3, 4, 5, 2], tf.uint8)}, "`templates` is uint8"),
        ({"backend": "cuda"}, "reference"),
    ],
)
def test_mistakes_give_the_cause(changes, message):
    with pytest.raises(UsageError, match=message):
        make(**changes).log_prob(IMAGES)
