import keras
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy import ndimage

from tf_caps.backbones.pretrained import read_weights
from tf_caps.backbones.resnet import ResNet
from tf_caps.backbones.timm_weights import assign_timm_weights
from tf_caps.errors import UsageError
from tf_caps.layers.feature_maps.batch_norm import FusedBatchNormalization

RANDOM = np.random.default_rng(0)


def timm_arrays():
    """Random weights of a ResNet-10 of width 2, in PyTorch's names and layout."""
    pairs = [("conv1", "bn1", (2, 3, 7, 7))]
    for stage, (wide, narrow) in enumerate([(2, 2), (4, 2), (8, 4), (16, 8)], start=1):
        block = f"layer{stage}.0"
        pairs.append((f"{block}.conv1", f"{block}.bn1", (wide, narrow, 3, 3)))
        pairs.append((f"{block}.conv2", f"{block}.bn2", (wide, wide, 3, 3)))
        if stage > 1:
            pairs.append((f"{block}.downsample.0", f"{block}.downsample.1", (wide, narrow, 1, 1)))
    arrays = {"fc.weight": np.zeros((1000, 16))}
    for convolution, norm, shape in pairs:
        arrays[f"{convolution}.weight"] = RANDOM.normal(0, 0.3, shape)
        for part in ("weight", "bias", "running_mean", "running_var"):
            arrays[f"{norm}.{part}"] = RANDOM.uniform(0.5, 1.5, shape[0])
    return arrays


def as_pytorch_would(arrays, image):
    def layer(maps, convolution, norm, stride):
        kernel = arrays[f"{convolution}.weight"]
        margin = kernel.shape[-1] // 2
        padded = np.pad(maps, [(margin, margin), (margin, margin), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[2:], axis=(0, 1))
        maps = np.einsum("hwiyx,oiyx->hwo", windows[::stride, ::stride], kernel)
        maps = (maps - arrays[f"{norm}.running_mean"]) / np.sqrt(
            arrays[f"{norm}.running_var"] + 1e-5
        )
        return maps * arrays[f"{norm}.weight"] + arrays[f"{norm}.bias"]

    maps = layer(image, "conv1", "bn1", 2).clip(0)
    maps = ndimage.maximum_filter(maps, (3, 3, 1))[::2, ::2]
    for stage, stride in enumerate([1, 2, 2, 2], start=1):
        block = f"layer{stage}.0"
        change = layer(maps, f"{block}.conv1", f"{block}.bn1", stride).clip(0)
        change = layer(change, f"{block}.conv2", f"{block}.bn2", 1)
        if stage > 1:
            maps = layer(maps, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        maps = (maps + change).clip(0)
    return maps.mean(axis=(0, 1))


def test_timms_weights_give_pytorchs_features(tmp_path):
    arrays, image = timm_arrays(), RANDOM.normal(size=(40, 36, 3)).astype(np.float32)
    save_file(arrays, tmp_path / "model.safetensors")
    network = ResNet(10, 2)
    network.build((None, None, None, 3))
    assign_timm_weights(network, read_weights(str(tmp_path)))
    expected = as_pytorch_would(arrays, image)
    assert expected.any()
    np.testing.assert_allclose(network(image[None])[0], expected, rtol=1e-4, atol=1e-4)


def test_other_weights_are_refused(tmp_path):
    network = ResNet(18, 2)
    network.build((None, None, None, 3))
    with pytest.raises(UsageError, match="not those of a ResNet of depth 18"):
        assign_timm_weights(network, timm_arrays())
    with pytest.raises(UsageError, match="Cannot read"):
        read_weights(str(tmp_path))


def test_fused_batch_normalisation_is_that_of_keras():
    maps = RANDOM.normal(2, 3, (2, 3, 1, 4)).astype(np.float32)
    ours, stock = (
        FusedBatchNormalization(momentum=0.5),
        keras.layers.BatchNormalization(momentum=0.5),
    )
    np.testing.assert_allclose(ours(maps, training=True), stock(maps, training=True), atol=1e-5)
    np.testing.assert_allclose(ours.get_weights(), stock.get_weights(), atol=1e-5)


def test_the_features_are_those_of_timm_itself():
    """Runs where timm is installed, and downloads its weights."""
    timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")
    images = RANDOM.normal(size=(2, 96, 96, 3)).astype(np.float32)
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    expected = theirs(torch.from_numpy(images).permute(0, 3, 1, 2)).detach().numpy()
    ours = ResNet(18)
    ours.build(images.shape)
    assign_timm_weights(ours, read_weights("timm/resnet18.a1_in1k"))
    assert expected.max() > 0.1
    np.testing.assert_allclose(ours(images), expected, atol=1e-4)
