"""Exports for TensorFlow Serving and LiteRT."""

from tf_caps.serving.saved_model import export, export_model

__all__ = ["export", "export_model"]
