"""Runs with `scenes=true`: their settings, their curriculum, their scores and their report."""

__all__: list[str] = []
