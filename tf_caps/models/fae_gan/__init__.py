"""Face attribute editing with FAE-GAN, and its baselines."""

from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.model import FaceEditor

__all__ = ["EditorConfig", "FaceEditor"]
