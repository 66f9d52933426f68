import socket

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from tf_caps.backbones.frozen import SOURCES
from tf_caps.backbones.pretrained import read_weights
from tf_caps.errors import UsageError


@pytest.mark.parametrize("name", SOURCES.values())
def test_only_the_hubs_client_is_asked_and_for_a_fixed_commit(name, tmp_path, monkeypatch):
    def download(repository, file, revision):
        assert repository == name and len(bytes.fromhex(revision)) == 20
        save_file({"a": np.arange(3)}, tmp_path / file)
        return tmp_path / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.delattr(socket, "socket")
    assert read_weights(name)["a"].tolist() == [0, 1, 2]


def test_a_failed_download_gives_its_cause(monkeypatch):
    def download(*_, **__):
        raise OSError("not in the cache") from OSError("certificate verify failed")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(UsageError, match=r"\(certificate verify failed\).*set pretrained"):
        read_weights("facebook/dinov2-small")
