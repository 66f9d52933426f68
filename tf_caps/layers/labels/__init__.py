"""Losses and a graph network for many yes-or-no labels: `label_losses` and `label_graph`."""

__all__: list[str] = []
