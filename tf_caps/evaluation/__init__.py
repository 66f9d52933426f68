"""Scores that several families use."""
