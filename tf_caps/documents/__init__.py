"""Scanned pages into lines, and text in and out: plain, ALTO, PAGE and PDF."""

__all__: list[str] = []
