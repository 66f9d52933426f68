"""Made-up weights in the form of the pretrained ones, so that tests need no download."""

import numpy as np
from safetensors.numpy import save_file

from tf_caps.backbones.resnet import ResNet
from tf_caps.backbones.timm_weights import _by_timm_name


def dinov2_arrays():
    """For a grid of 2x2 patches."""
    random = np.random.default_rng(0)
    shapes = {"embeddings.patch_embeddings.projection": (384, 3, 14, 14), "layernorm": (384,)}
    arrays = {
        "embeddings.cls_token": random.normal(0, 0.1, (1, 1, 384)),
        "embeddings.position_embeddings": random.normal(0, 0.1, (1, 5, 384)),
    }
    for at in map("encoder.layer.{}".format, range(12)):
        squares = ("attention.query", "attention.key", "attention.value", "output.dense")
        shapes |= {f"{at}.attention.{name}": (384, 384) for name in squares}
        shapes |= {f"{at}.mlp.fc1": (1536, 384), f"{at}.mlp.fc2": (384, 1536)}
        shapes |= {f"{at}.norm{n}": (384,) for n in "12"}
        arrays |= {f"{at}.layer_scale{n}.lambda1": random.uniform(0.1, 0.5, 384) for n in "12"}
    for name, shape in shapes.items():
        spread, centre = (0.2, 1) if len(shape) == 1 else (np.prod(shape[1:]) ** -0.5, 0)
        arrays[f"{name}.weight"] = centre + spread * random.standard_normal(shape, "float32")
        arrays[f"{name}.bias"] = random.normal(0, 0.1, shape[0])
    return {name: np.float32(array) for name, array in arrays.items()}


def resnet_arrays():
    resnet = ResNet(18)
    resnet.build((None, None, None, 3))
    arrays = {name: each.numpy() for name, each in _by_timm_name(resnet)}
    return {k: x.transpose(3, 2, 0, 1).copy() if x.ndim == 4 else x for k, x in arrays.items()}


def write_dinov2(folder):
    save_file(dinov2_arrays(), folder / "model.safetensors")
    return str(folder)
