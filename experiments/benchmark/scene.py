"""Random inputs for the renderer. It imports no TensorFlow."""

from dataclasses import dataclass

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Scene:
    """The defaults are those of SCAE's `paper` preset."""

    batch: int = 128
    parts: int = 40
    template: int = 11
    canvas: tuple[int, int] = (40, 40)
    channels: int = 1
    mask: str | None = "alpha_logits"  # or "opacity", or None for the temperature variant
    shared: bool = True
    # The fused op skips what a part does not cover, so its time depends on these two. An
    # untrained part encoder gives parts of size 0.5.
    sizes: tuple[float, float] = (0.25, 0.75)
    shift: float = 0.5

    def __str__(self) -> str:
        (height, width), (smallest, largest) = self.canvas, self.sizes
        return (
            f"B={self.batch}, M={self.parts}, C={self.channels}, "
            f"{self.template}x{self.template} templates, {height}x{width} canvas; parts span "
            f"{smallest:.0%} to {largest:.0%} of its side, at any angle"
        )

    def likelihood_inputs(self) -> Arrays:
        """The images and the fields of `Parts`, less the masks that are not in use."""
        rng = np.random.default_rng(0)
        each = (self.batch, self.parts)
        texels = (1 if self.shared else self.batch, self.parts, self.template, self.template)
        angle = rng.uniform(0, 2 * np.pi, each)
        rotation = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], -1)
        linear = rng.uniform(*self.sizes, (*each, 2, 1)) * rotation.reshape(*each, 2, 2)
        shifts = rng.uniform(-self.shift, self.shift, (*each, 2, 1))
        arrays = {
            "images": rng.uniform(size=(self.batch, *self.canvas, self.channels)),
            "templates": rng.uniform(size=(*texels, self.channels)),
            "poses": np.concatenate([linear, shifts], -1),
            "presence": rng.uniform(0.05, 1, each),
            "colors": rng.uniform(0.2, 1, (*each, self.channels)),
        }
        for name in ("background", "background_logit", "scale", "temperature"):
            arrays[name] = rng.uniform(0.3, 1, self.batch)
        if self.mask:
            arrays[self.mask] = rng.uniform(0.05, 1, texels)
        return {name: array.astype(np.float32) for name, array in arrays.items()}

    def render_inputs(self) -> Arrays:
        """The templates and poses, and a gradient [B,M,H,W,C] for the canvases, "upstream"."""
        shape = (self.batch, self.parts, *self.canvas, self.channels)
        arrays = self.likelihood_inputs()
        upstream = np.random.default_rng(1).random(shape, np.float32)
        return {"templates": arrays["templates"], "poses": arrays["poses"], "upstream": upstream}
