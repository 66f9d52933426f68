import keras
import numpy as np
import tensorflow as tf
from scipy.stats import norm

from tf_caps.layers import TemplateDecoder


def parts(features=0):
    """Two images of one part that spans the canvas and is half present."""
    return {
        "poses": tf.constant([[[1.0, 0, 0, 0, 1, 0]]] * 2),
        "presence": tf.fill((2, 1), 0.5),
        "features": tf.random.stateless_normal((2, 1, features), (0, 0)),
        "summary": tf.eye(2),
    }


def flat_decoder(mixing):
    """Its template and its background are both zero before squashing, which clips."""
    decoder = TemplateDecoder(1, (2, 2, 1), 2, mixing, squashing="clip")
    decoder(parts())
    decoder.set_weights([np.zeros(weight.shape) for weight in decoder.weights])
    return decoder


def test_the_codes_alpha_and_the_papers_opacity_by_hand():
    # The part predicts 0 and the background 0.5, with weight exp(softplus(0)) = 2. The part's
    # weight is presence * exp(0) in the code, and presence * sigmoid(0) in the paper.
    for mixing, weight in (("alpha", 0.5), ("opacity", 0.25)):
        pixel = (weight * norm.pdf(1, 0) + 2 * norm.pdf(1, 0.5)) / (weight + 2)
        found = flat_decoder(mixing).distribution(parts()).log_prob(tf.ones((2, 2, 1)))
        np.testing.assert_allclose(found, 4 * np.log(pixel), rtol=1e-5)


def test_templates_start_orthogonal_up_to_their_rescaling():
    decoder = TemplateDecoder(5, (9, 9, 1), squashing="clip", gain=20.0)
    decoder(parts())
    rows = decoder.templates().numpy().reshape(5, -1)
    np.testing.assert_allclose([rows.min(), rows.max()], [0, 1], atol=1e-6)
    assert abs((rows[0] - rows[1]) @ (rows[2] - rows[3])) < 1e-4


def test_predicted_templates_follow_the_features():
    keras.utils.set_random_seed(0)
    templates = TemplateDecoder(1, (9, 9, 3), 4, predicted=True)(parts(features=3))["templates"]
    assert templates.shape == (2, 1, 4, 4, 3)
    assert np.abs(templates[0] - templates[1]).max() > 0.01


def test_the_backdrop_spans_the_canvas_even_with_no_part_present():
    decoder = TemplateDecoder(1, (4, 4, 1), 4, backdrop=True)
    absent = parts() | {"presence": tf.zeros((2, 1))}
    arguments = decoder(absent)
    means, _ = decoder.distribution(absent).components()
    expected = arguments["templates"][-1] * arguments["colors"][:, -1, None, None]
    np.testing.assert_allclose(means[:, -1], expected, atol=1e-6)
    np.testing.assert_array_equal(arguments["presence"], [[0, 1], [0, 1]])
