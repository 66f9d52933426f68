"""Transforming auto-encoders (Hinton, Krizhevsky and Wang, 2011)."""
