"""The renderer in float64 NumPy, from its definition, and random cases to compare it on.

It shares no method with the back ends: sampling is a product with hat functions, and a pose's
gradient comes from differentiating A v + t = q. It needs no TensorFlow.
"""

import numpy as np

VARIANTS = ("alpha", "opacity", "temperature")


def random_case(
    seed,
    variant="alpha",
    batch=3,
    parts=4,
    template=(4, 5),
    canvas=(9, 7),
    channels=1,
    shared=(True, True),
):
    """Float32 arrays named as the fields of Parts, and `images`.

    `shared` says whether the batch shares its templates, and its alpha logits or opacity.
    """
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 2 * np.pi, (batch, parts))
    rotation = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], -1)
    stretch = rng.uniform(0.3, 0.7, (batch, parts, 1, 2)) * np.eye(2)
    stretch[..., 0, 1] = rng.uniform(-0.15, 0.15, (batch, parts))
    linear = stretch @ rotation.reshape(batch, parts, 2, 2)
    mask = rng.uniform(size=(1 if shared[1] else batch, parts, *template))
    case = {
        "images": rng.uniform(size=(batch, *canvas, channels)),
        "templates": rng.uniform(size=(1 if shared[0] else batch, parts, *template, channels)),
        "alpha_logits": 6 * mask - 3 if variant == "alpha" else None,
        "opacity": mask if variant == "opacity" else None,
        "poses": np.concatenate([linear, rng.uniform(-0.6, 0.6, (batch, parts, 2, 1))], -1),
        "presence": rng.uniform(0.05, 1, (batch, parts)),
        "colors": rng.uniform(0.2, 1, (batch, parts, channels)),
        "background": rng.uniform(size=batch),
        "background_logit": rng.normal(size=batch),
        "scale": rng.uniform(0.3, 1, batch),
        "temperature": rng.uniform(0.3, 1, batch),
    }
    return {name: None if x is None else x.astype(np.float32) for name, x in case.items()}


def relative_error(actual, expected, floor=1e-3):
    """The largest difference as a share of the largest expected size. NaN gives infinity."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    error = np.abs(actual - expected).max(initial=0) / np.abs(expected).max(initial=floor)
    return np.inf if np.isnan(error) else float(error)


class Warp:
    """Draws templates [1|B,M,h,w,C] by poses [B,M,2,3]."""

    def __init__(self, poses, template_size, image_size):
        poses = np.array(poses, np.float64)
        self.radius = (np.array(template_size[::-1]) - 1) / 2
        self.usable = np.zeros(poses.shape[:2], bool)
        for index in np.ndindex(self.usable.shape):
            self.usable[index] = self._is_usable(poses[index], image_size)
        poses[~self.usable] = np.eye(2, 3)

        ys, xs = (np.linspace(-1, 1, n) if n > 1 else np.zeros(n) for n in image_size)
        offset = np.stack(np.meshgrid(xs, ys), -1) - poses[:, :, None, None, :, 2]
        self.inverse = np.linalg.inv(poses[..., :2])
        self.place = np.einsum("bmij,bmyxj->bmyxi", self.inverse, offset)
        texel = (self.place + 1) * self.radius
        self.hat_u, self.slope_u = self._hats(texel[..., 0], template_size[1])
        self.hat_v, self.slope_v = self._hats(texel[..., 1], template_size[0])

    def _is_usable(self, pose, image_size):
        """Whether the map from centred pixels to padded texels has no coefficient over 1e6."""
        if not np.isfinite(pose).all() or pose[0, 0] * pose[1, 1] == pose[0, 1] * pose[1, 0]:
            return False
        inverse = np.linalg.inv(np.vstack([pose, [0, 0, 1]]))[:2]
        step = 2 / np.maximum(np.array(image_size[::-1]) - 1, 1)
        coefficients = inverse * self.radius[:, None] * [*step, 1]
        coefficients[:, 2] += self.radius + 1
        return np.abs(coefficients).max() <= 1e6

    def _hats(self, coordinate, count):
        distance = coordinate[..., None] - np.arange(count)
        near = (distance >= -1) & (distance < 1) & self.usable[:, :, None, None, None]
        return near * (1 - np.abs(distance)), near * np.where(distance < 0, 1.0, -1.0)

    def _sample(self, along_v, along_u, templates):
        templates = np.broadcast_to(templates, (len(along_v), *templates.shape[1:]))
        return np.einsum("bmyxi,bmyxj,bmijc->bmyxc", along_v, along_u, templates)

    def __call__(self, templates):
        return self._sample(self.hat_v, self.hat_u, templates)

    def gradients(self, templates, upstream):
        d_templates = np.einsum("bmyxi,bmyxj,bmyxc->bmijc", self.hat_v, self.hat_u, upstream)
        if len(templates) == 1:
            d_templates = d_templates.sum(0, keepdims=True)
        d_u = (self._sample(self.hat_v, self.slope_u, templates) * upstream).sum(-1)
        d_v = (self._sample(self.slope_v, self.hat_u, templates) * upstream).sum(-1)
        d_place = np.stack([d_u, d_v], -1) * self.radius
        d_shift = -np.einsum("bmji,bmyxj->bmyxi", self.inverse, d_place)
        homogeneous = np.concatenate([self.place, np.ones_like(self.place[..., :1])], -1)
        return d_templates, np.einsum("bmyxi,bmyxj->bmij", d_shift, homogeneous)


def render(templates, poses, image_size):
    return Warp(poses, templates.shape[2:4], image_size)(templates)


def render_gradients(templates, poses, upstream):
    return Warp(poses, templates.shape[2:4], upstream.shape[2:4]).gradients(templates, upstream)


def log_likelihood(case):
    return log_likelihood_and_gradients(case, np.ones(len(case["images"])))[0]


def log_likelihood_and_gradients(case, upstream):
    """Returns the values [B], and the gradients of values . upstream for the inputs in use."""
    x = {name: np.asarray(value, np.float64) for name, value in case.items() if value is not None}
    mask_name = next((name for name in ("alpha_logits", "opacity") if name in x), None)
    background, background_logit, scale, temperature, upstream = (
        np.reshape(value, (-1, 1, 1, 1, 1))
        for value in (
            x["background"],
            x["background_logit"],
            x["scale"],
            x["temperature"],
            upstream,
        )
    )
    images, colors = x["images"][:, None], x["colors"][:, :, None, None]
    warp = Warp(x["poses"], x["templates"].shape[2:4], images.shape[2:4])

    warped = warp(x["templates"])
    means = np.concatenate([np.broadcast_to(background, images.shape), warped * colors], 1)
    if mask_name:
        mask = warp(x[mask_name][..., None])
        logits = np.zeros_like(means)
        logits[:, :1] = background_logit
        logits[:, 1:] = mask if mask_name == "alpha_logits" else _log(mask)
    else:
        logits = means / temperature
    logits[:, 1:] += _log(x["presence"])[:, :, None, None, None]

    z = (images - means) / scale
    log_prior = logits - np.logaddexp.reduce(logits, 1, keepdims=True)
    log_joint = log_prior - z**2 / 2 - np.log(scale * np.sqrt(2 * np.pi))
    log_density = np.logaddexp.reduce(log_joint, 1, keepdims=True)

    posterior = np.exp(log_joint - log_density)
    d_logits = upstream * (posterior - np.exp(log_prior))
    d_means = upstream * posterior * z / scale
    each_example = (1, 2, 3, 4)
    d = {
        "images": -d_means.sum(1),
        "scale": (upstream * posterior * (z**2 - 1) / scale).sum(each_example),
        "presence": _over(d_logits[:, 1:].sum((2, 3, 4)), x["presence"]),
    }
    if mask_name:
        d["background_logit"] = d_logits[:, :1].sum(each_example)
        d_mask = d_logits[:, 1:].sum(-1, keepdims=True)
        d_mask = d_mask if mask_name == "alpha_logits" else _over(d_mask, mask)
        d_mask, d_poses = warp.gradients(x[mask_name][..., None], d_mask)
        d[mask_name] = d_mask[..., 0]
    else:
        d["temperature"] = -(d_logits * means / temperature**2).sum(each_example)
        d_means, d_poses = d_means + d_logits / temperature, 0
    d["background"] = d_means[:, :1].sum(each_example)
    d["colors"] = (d_means[:, 1:] * warped).sum((2, 3))
    d["templates"], d["poses"] = warp.gradients(x["templates"], d_means[:, 1:] * colors)
    d["poses"] += d_poses
    return log_density.sum(each_example), d


def _log(probability):
    return np.where(probability < 1e-16, -np.inf, np.log(np.maximum(probability, 1e-16)))


def _over(gradient, probability):
    return np.where(probability < 1e-16, 0, gradient / np.maximum(probability, 1e-16))
