"""Stacked Capsule Autoencoders (Kosiorek, Sabour, Teh and Hinton, 2019)."""

from tf_caps.models.scae.config import PcaeConfig, ScaeConfig
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder

__all__ = ["PartAutoencoder", "PcaeConfig", "ScaeConfig", "StackedCapsuleAutoencoder"]
