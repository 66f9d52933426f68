"""Multi-label co-regularisation (Niu, Han, Shan and Chen, 2019), and its baselines."""

from tf_caps.models.mlcr.config import MlcrConfig, config_type
from tf_caps.models.mlcr.model import FaceLabeller

__all__ = ["FaceLabeller", "MlcrConfig", "config_type"]
