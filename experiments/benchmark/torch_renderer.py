"""The baseline in plain PyTorch: the alpha variant, on `grid_sample`. It imports no TensorFlow."""

import math
from collections.abc import Callable

import torch
from torch.nn.functional import grid_sample

from experiments.benchmark.scene import Arrays

Tensors = dict[str, torch.Tensor]


def warp(layers: torch.Tensor, poses: torch.Tensor, height: int, width: int) -> torch.Tensor:
    """Draws layers [1|B,M,h,w,C] by poses [B,M,2,3], channels first: [B,M,C,H,W]."""
    inverse = torch.linalg.inv_ex(poses[..., :2]).inverse  # `inv` would wait for a GPU
    rows = torch.cat([inverse, -inverse @ poses[..., 2:]], -1).reshape(-1, 3)
    ys, xs = (torch.linspace(-1, 1, count, device=poses.device) for count in (height, width))
    y, x = torch.meshgrid(ys, xs, indexing="ij")
    # `affine_grid` gives the same grid, but would triple the time of the likelihood on a CPU.
    grid = (rows @ torch.stack([x, y, torch.ones_like(x)]).flatten(1)).view(-1, 2, height, width)
    layers = layers.movedim(-1, 2).expand(len(poses), -1, -1, -1, -1).flatten(0, 1)
    drawn = grid_sample(layers, grid.movedim(1, -1), align_corners=True)
    return drawn.unflatten(0, poses.shape[:2])


def log_likelihood(x: Tensors) -> torch.Tensor:
    """The log-density [B] of the inputs that `Scene.likelihood_inputs` names."""
    _, height, width, channels = x["images"].shape
    layers = torch.cat([x["templates"], x["alpha_logits"][..., None]], -1)
    warped, alpha = warp(layers, x["poses"], height, width).flatten(3).split([channels, 1], 2)
    scale, background, background_logit = (
        x[name][:, None, None] for name in ("scale", "background", "background_logit")
    )
    # Scaling the small tensors first, and `addcmul`, save passes over the large ones.
    pixels = x["images"].flatten(1, 2).mT / scale  # [B,C,HW]
    errors = torch.addcmul(pixels[:, None], warped, (x["colors"] / -scale)[..., None])
    logits = alpha + x["presence"].log()[..., None, None]
    joint = torch.logaddexp(
        torch.addcmul(logits, errors, errors, value=-0.5).logsumexp(1),
        background_logit - 0.5 * (pixels - background / scale) ** 2,
    )
    prior = torch.logaddexp(logits.logsumexp(1), background_logit)
    return (joint - prior - (scale * math.sqrt(2 * math.pi)).log()).sum((1, 2))


def likelihood_pass(
    arrays: Arrays, device: str = "cpu", chunk: int | None = None
) -> Callable[[], tuple[torch.Tensor, Tensors]]:
    """A function that gives the values and the gradients of their sum.

    It takes `chunk` examples at a time, so that its intermediate tensors can stay in a cache.
    """
    inputs = _leaves(arrays, device)
    batch = len(inputs["images"])
    size = chunk or batch

    def run() -> tuple[torch.Tensor, Tensors]:
        for tensor in inputs.values():
            tensor.grad = None
        values = []
        for start in range(0, batch, size):
            some = {k: x[start : start + size] if len(x) > 1 else x for k, x in inputs.items()}
            value = log_likelihood(some)
            value.sum().backward()
            values.append(value.detach())
        return torch.cat(values), {k: x.grad for k, x in inputs.items() if x.grad is not None}

    return run


def render_pass(arrays: Arrays, device: str = "cpu") -> Callable[[], tuple[torch.Tensor, Tensors]]:
    """A function that gives canvases [B,M,H,W,C] and their gradients under "upstream"."""
    inputs = _leaves({name: arrays[name] for name in ("templates", "poses")}, device)
    upstream = torch.tensor(arrays["upstream"], device=device).movedim(-1, 2).contiguous()

    def run() -> tuple[torch.Tensor, Tensors]:
        canvases = warp(inputs["templates"], inputs["poses"], *upstream.shape[3:])
        gradients = torch.autograd.grad(canvases, list(inputs.values()), upstream)
        return canvases.detach().movedim(2, -1), dict(zip(inputs, gradients, strict=True))

    return run


def _leaves(arrays: Arrays, device: str) -> Tensors:
    return {name: torch.tensor(x, device=device, requires_grad=True) for name, x in arrays.items()}
