"""Figures and the HTML page."""

from tf_caps.report.content import Picture, Report, Score

__all__ = ["Picture", "Report", "Score"]
