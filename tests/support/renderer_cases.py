"""The seeded cases on which every version of the renderer must match the oracle.

A version has `likelihood(case, upstream)`, which returns values and a dict of gradients, and
`render(templates, poses, upstream)`, which returns canvases and two gradients. No TensorFlow.
"""

import itertools
from typing import NamedTuple

import numpy as np
from support import oracle

BAD_POSES = np.array(
    [
        [[0, 0, 0], [0, 0, 0]],
        [[0.5, 0.25, 0.1], [1, 0.5, 0.2]],  # singular
        [[1e-30, 0, 0], [0, 1e-30, 0]],
        [[1e-4, 0, 0.123], [0, 1e-4, 0.321]],  # usable, and far smaller than a pixel
        [[3e38, 1e37, 0], [-1e37, 3e38, 0]],
        [[0.5, 0, 1e30], [0, 0.5, -1e30]],
        [[0.5, 0, 1e4], [0, 0.5, 0]],
        [[np.nan, 0, 0], [0, 0.5, 0]],
        [[0.5, 0, 0], [0, 0.5, np.nan]],
        [[np.inf, 0, 0], [0, -np.inf, 0]],
        [[0.5, 0, -np.inf], [0, 0.5, 0]],
    ],
    np.float32,
)


class Case(NamedTuple):
    inputs: dict
    tolerance: float = 1e-4  # float32 places a pixel to 1e-6 of a texel, and sums many of them


def _cases_of(variant):
    seeds = itertools.count(1000 * oracle.VARIANTS.index(variant))

    def draw(**sizes):
        return oracle.random_case(next(seeds), variant, **sizes)

    for channels, shared in itertools.product((1, 3), itertools.product((True, False), repeat=2)):
        inputs = draw(channels=channels, shared=shared)
        yield f"{channels}-channels-shared-{shared[0]:d}{shared[1]:d}", Case(inputs)

    rng = np.random.default_rng(next(seeds))
    for number in range(6):
        batch, parts, channels = rng.integers(1, [5, 20, 8], 3)
        sizes = {"template": rng.integers(1, 9, 2), "canvas": rng.integers(1, 24, 2)}
        inputs = draw(
            batch=batch, parts=parts, channels=channels, shared=rng.random(2) < 0.5, **sizes
        )
        yield f"odd-{number}", Case(inputs)

    shapes = {
        "one-pixel": {"canvas": (1, 1)},
        "one-texel": {"template": (1, 1)},
        "many-parts": {"parts": 70, "batch": 4},
        "wide-canvas": {"canvas": (31, 70), "batch": 1, "parts": 2},
        "past-shared-memory": {"template": (47, 45), "channels": 3, "batch": 2, "parts": 2},
        "no-examples": {"batch": 0},
        "no-own-templates": {"batch": 0, "shared": (False, False)},
        "no-parts": {"parts": 0},
        "no-rows": {"canvas": (0, 5)},
        "no-columns": {"canvas": (5, 0)},
        "no-channels": {"channels": 0},
    }
    for name, sizes in shapes.items():
        yield name, Case(draw(**sizes))

    # A joint logit has a slope of error / scale², which multiplies the rounding of a mean.
    for scale, tolerance in ((0.01, 5e-3), (0.1, 1e-4), (10, 1e-4)):
        inputs = draw(channels=3)
        inputs["scale"][:] = scale
        yield f"scale-{scale}", Case(inputs, tolerance)

    # Logits that span 100 multiply the rounding of a place likewise.
    for name, (low, high) in {"low": (-50, -45), "high": (45, 50), "both": (-50, 50)}.items():
        inputs = draw()
        inputs["background_logit"][:] = (low, 0, high)
        inputs["temperature"][:] = 0.02
        if variant == "alpha":
            inputs["alpha_logits"][:] = rng.uniform(low, high, inputs["alpha_logits"].shape)
        yield f"logits-{name}", Case(inputs, 1e-3)

    inputs = draw()
    inputs["presence"][0], inputs["presence"][1, :2] = 0, (0, 1e-20)
    if variant == "opacity":
        inputs["opacity"][:, -1] = 0
    yield "absent", Case(inputs)

    # The CPU looks at parts a vector at a time. In two examples, whole vectors of them are absent.
    inputs = draw(parts=140, batch=4, channels=4, canvas=(5, 6), shared=(False, True))
    inputs["presence"][0], inputs["presence"][1, 40:] = 0, 0
    yield "blocks-of-parts", Case(inputs)

    # A huge pose sends every pixel to the template's centre. Even sides put no kink there.
    inputs = draw(parts=len(BAD_POSES) + 2, template=(4, 6))
    inputs["poses"][:2, : len(BAD_POSES)] = BAD_POSES
    yield "bad-poses", Case(inputs)


CASES = {f"{v}-{name}": case for v in oracle.VARIANTS for name, case in _cases_of(v)}


def likelihood_errors(version, inputs, upstream=None):
    """The relative error of the value and of each gradient."""
    if upstream is None:
        upstream = np.random.default_rng(0).normal(size=len(inputs["images"])).astype(np.float32)
    values, gradients = version.likelihood(inputs, upstream)
    true_values, true_gradients = oracle.log_likelihood_and_gradients(inputs, upstream)
    # The floor allows for gradients that are a small difference of terms near 1.
    errors = {k: oracle.relative_error(gradients[k], d, 0.1) for k, d in true_gradients.items()}
    return errors | {"value": oracle.relative_error(values, true_values)}


def render_errors(version, inputs):
    templates, poses, size = inputs["templates"], inputs["poses"], inputs["images"].shape[1:]
    upstream = np.random.default_rng(0).normal(size=poses.shape[:2] + size).astype(np.float32)
    expected = [oracle.render(templates, poses, size[:2])]
    expected += oracle.render_gradients(templates, poses, upstream)
    names = ("canvases", "render templates", "render poses")
    results = zip(names, version.render(templates, poses, upstream), expected, strict=True)
    return {name: oracle.relative_error(actual, true) for name, actual, true in results}


def disagreements(version, case):
    """The errors of both ops that pass the case's tolerance. It should be empty."""
    errors = likelihood_errors(version, case.inputs) | render_errors(version, case.inputs)
    return {name: error for name, error in errors.items() if error > case.tolerance}


def failures(version):
    found = {name: disagreements(version, case) for name, case in CASES.items()}
    return {name: errors for name, errors in found.items() if errors}
