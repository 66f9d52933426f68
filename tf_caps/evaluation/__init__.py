"""Scores that several families use."""

__all__: list[str] = []
