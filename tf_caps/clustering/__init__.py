"""Sorting points into kinds with no labels, and choosing how many kinds there are."""

__all__: list[str] = []
