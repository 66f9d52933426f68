"""The constellation autoencoder (Kosiorek et al., 2019): object capsules for sets of points."""

from tf_caps.models.ccae.config import AgreementConfig, CcaeConfig
from tf_caps.models.ccae.model import ConstellationAutoencoder

__all__ = ["AgreementConfig", "CcaeConfig", "ConstellationAutoencoder"]
