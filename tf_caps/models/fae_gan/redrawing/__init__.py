"""The published methods, which redraw the whole face: FAE-GAN in `fae`, and its baselines."""

__all__: list[str] = []
