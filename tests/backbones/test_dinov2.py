import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from support.backbones import dinov2_arrays

from tf_caps.backbones.dinov2 import DinoV2
from tf_caps.backbones.frozen import FrozenBackbone
from tf_caps.backbones.pretrained import read_weights
from tf_caps.errors import UsageError

IMAGES = np.random.default_rng(0).normal(size=(2, 28, 28, 3)).astype("float32")


def oracle(arrays, images):
    """The network as published, with no weights folded together."""

    def dense(x, name):
        return x @ arrays[f"{name}.weight"].T + arrays[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * arrays[f"{name}.weight"] + arrays[f"{name}.bias"]

    name = "embeddings.patch_embeddings.projection"
    cells = images.reshape(2, 2, 14, 2, 14, 3)
    x = np.einsum("bihjwc,ochw->bijo", cells, arrays[f"{name}.weight"]) + arrays[f"{name}.bias"]
    x = np.hstack([arrays["embeddings.cls_token"].repeat(2, 0), x.reshape(2, 4, 384)])
    x += arrays["embeddings.position_embeddings"]
    for depth in range(12):
        at = f"encoder.layer.{depth}"
        q, k, v = (
            dense(norm(x, f"{at}.norm1"), f"{at}.attention.attention.{n}").reshape(2, 5, 6, 64)
            for n in ("query", "key", "value")
        )
        weights = softmax(np.einsum("bqhd,bkhd->bhqk", q, k) / 8, -1)
        mixed = np.einsum("bhqk,bkhd->bqhd", weights, v).reshape(2, 5, 384)
        x += dense(mixed, f"{at}.attention.output.dense") * arrays[f"{at}.layer_scale1.lambda1"]
        wide = dense(norm(x, f"{at}.norm2"), f"{at}.mlp.fc1")
        wide *= (1 + erf(wide / 2**0.5)) / 2
        x += dense(wide, f"{at}.mlp.fc2") * arrays[f"{at}.layer_scale2.lambda1"]
    return norm(x, "layernorm")


@pytest.fixture(scope="module")
def arrays():
    return dinov2_arrays() | {"embeddings.mask_token": np.zeros((1, 384))}


def test_it_computes_what_the_published_network_does(arrays):
    network = DinoV2(28)
    network.assign(arrays)
    np.testing.assert_allclose(network(IMAGES), oracle(arrays, IMAGES), atol=2e-4)


def test_other_weights_are_refused(tmp_path):
    save_file({"conv1.weight": np.zeros(3)}, tmp_path / "model.safetensors")
    with pytest.raises(UsageError, match="not those of facebook/dinov2-small"):
        FrozenBackbone("dinov2-small", 28, 1).load(str(tmp_path))


@pytest.mark.parametrize("extra", ["embeddings.register_tokens", "encoder.layer.12.norm1.weight"])
def test_weights_that_it_would_not_use_are_refused(arrays, extra):
    with pytest.raises(UsageError, match=f"no place for {extra}"):
        DinoV2(28).assign(arrays | {extra: np.zeros((1, 4, 384))})


@pytest.mark.parametrize("side", [518, 154])
def test_it_equals_the_original_wherever_that_is_installed(side):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    original = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small")
    places = original.embeddings.position_embeddings.data
    square = places[:, 1:].reshape(1, 37, 37, 384).permute(0, 3, 1, 2)
    # The authors' own code has this as an option; the port that is installed does not.
    fitted = torch.nn.functional.interpolate(square, side // 14, mode="bicubic", antialias=True)
    fitted = torch.cat([places[:, :1], fitted.flatten(2).transpose(1, 2)], 1)
    original.embeddings.interpolate_pos_encoding = lambda *_: fitted

    ours, images = DinoV2(side), np.random.default_rng(0).random((1, side, side, 3), "float32")
    ours.assign(read_weights("facebook/dinov2-small"))
    theirs = original(torch.from_numpy(images).permute(0, 3, 1, 2)).last_hidden_state.detach()
    np.testing.assert_allclose(ours(images), theirs, atol=2e-3)
