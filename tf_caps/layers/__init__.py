"""Reusable Keras layers. Layers return tensors; distributions are built from them."""

from tf_caps.layers.capsules.encoders import register_encoder
from tf_caps.layers.capsules.object_decoder import ObjectDecoder
from tf_caps.layers.capsules.part_encoder import PartEncoder
from tf_caps.layers.capsules.set_transformer import SetTransformer
from tf_caps.layers.capsules.template_decoder import TemplateDecoder
from tf_caps.layers.feature_maps.attention_norm import AttentionNormalization

__all__ = [
    "AttentionNormalization",
    "ObjectDecoder",
    "PartEncoder",
    "SetTransformer",
    "TemplateDecoder",
    "register_encoder",
]
