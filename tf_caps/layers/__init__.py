"""Reusable Keras layers. Layers return tensors; distributions are built from them."""

from tf_caps.layers.attention_norm import AttentionNormalization
from tf_caps.layers.encoders import register_encoder
from tf_caps.layers.object_decoder import ObjectDecoder
from tf_caps.layers.part_encoder import PartEncoder
from tf_caps.layers.set_transformer import SetTransformer
from tf_caps.layers.template_decoder import TemplateDecoder

__all__ = [
    "AttentionNormalization",
    "ObjectDecoder",
    "PartEncoder",
    "SetTransformer",
    "TemplateDecoder",
    "register_encoder",
]
