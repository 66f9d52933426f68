"""Transforming auto-encoders (Hinton, Krizhevsky and Wang, 2011)."""

from tf_caps.models.transforming_ae.config import TransformingConfig
from tf_caps.models.transforming_ae.model import TransformingAutoencoder

__all__ = ["TransformingAutoencoder", "TransformingConfig"]
