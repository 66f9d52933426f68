"""The generative capsule autoencoder: the capsule that draws an image best is its cluster."""

from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder

__all__ = ["FoundObject", "GcaeConfig", "GenerativeCapsuleAutoencoder"]
