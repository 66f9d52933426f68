"""Copies the weights of one of timm's ResNets into ours."""

from collections.abc import Iterator, Mapping

import keras
import numpy as np

from tf_caps.backbones.resnet import NormalizedConvolution, ResNet, block_places
from tf_caps.errors import UsageError

_UNUSED = ("fc.weight", "fc.bias", "num_batches_tracked")


def assign_timm_weights(network: ResNet, arrays: Mapping[str, np.ndarray]) -> None:
    """Copies timm's `arrays` into a built `network`, which is left as it was unless all fit."""
    variables = dict(_by_timm_name(network))
    # A network may end early, and then it has no use for the later blocks.
    unused = (*(f"{name}." for name in _block_names(network)[len(network.blocks) :]),)
    values = {
        name: array.transpose(2, 3, 1, 0) if array.ndim == 4 else array
        for name, array in arrays.items()
        if not (name.endswith(_UNUSED) or name.startswith(unused))
    }
    ours, theirs = ({(k, tuple(v.shape)) for k, v in side.items()} for side in (variables, values))
    if ours != theirs:
        raise UsageError(
            f"The pretrained weights are not those of a ResNet of depth {network.depth} and width "
            f"{network.width}: they differ at {min(ours ^ theirs)[0]}. Give timm's resnet18 or "
            "resnet34, with depth=18 or depth=34 and width=64."
        )
    for name, variable in variables.items():
        variable.assign(values[name])


def _by_timm_name(network: ResNet) -> Iterator[tuple[str, keras.Variable]]:
    yield from _named(network.stem, "conv1", "bn1")
    for name, block in zip(_block_names(network), network.blocks, strict=False):
        yield from _named(block.first, f"{name}.conv1", f"{name}.bn1")
        yield from _named(block.second, f"{name}.conv2", f"{name}.bn2")
        if block.shortcut is not None:
            yield from _named(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1")


def _block_names(network: ResNet) -> list[str]:
    return [f"layer{stage + 1}.{place}" for stage, place in block_places(network.depth)]


def _named(
    layer: NormalizedConvolution, convolution: str, normalization: str
) -> Iterator[tuple[str, keras.Variable]]:
    yield f"{convolution}.weight", layer.convolution.kernel
    yield f"{normalization}.weight", layer.normalization.gamma
    yield f"{normalization}.bias", layer.normalization.beta
    yield f"{normalization}.running_mean", layer.normalization.moving_mean
    yield f"{normalization}.running_var", layer.normalization.moving_variance
