"""Figures and the HTML page."""

from tf_caps.report.content import Panel, Picture, Report, Score, Tiles

__all__ = ["Panel", "Picture", "Report", "Score", "Tiles"]
