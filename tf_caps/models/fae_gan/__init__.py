"""Face attribute editing with FAE-GAN, its baselines, and our photographic editor."""

from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.redrawing.attgan import AttganConfig
from tf_caps.models.fae_gan.redrawing.fader import FaderConfig
from tf_caps.models.fae_gan.redrawing.fae import EditorConfig
from tf_caps.models.fae_gan.redrawing.icgan import IcganConfig
from tf_caps.models.fae_gan.redrawing.stargan import StarganConfig

__all__ = [
    "AttganConfig",
    "EditorConfig",
    "FaceEditor",
    "FaderConfig",
    "IcganConfig",
    "PhotographicConfig",
    "StarganConfig",
]
