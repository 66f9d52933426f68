import numpy as np
import pytest
from safetensors.numpy import save_file
from support.backbones import resnet_arrays
from support.faces import banded, write_faces

import tf_caps
from tf_caps.errors import UsageError
from tf_caps.models.fae_gan.local import critic


def test_the_critic_learns_behind_frozen_weights(built, tmp_path):
    save_file(arrays := resnet_arrays(), tmp_path / "model.safetensors")
    model = built("local", skips="none", batch_size=2, pretrained=str(tmp_path))
    curriculum = model.game.curriculum(banded(20))
    curriculum.at_milestone(0)
    model.update(next(iter(curriculum.batches(0).take(1))))

    maps = model.game.critic.maps
    last = maps.resnet.blocks[-1].second.convolution.kernel
    np.testing.assert_array_equal(last, arrays["layer3.0.conv2.weight"].transpose(2, 3, 1, 0))
    assert all(np.any(convolve.bias.numpy()) for convolve in maps.read)  # they start at 0


def test_a_failed_download_stops_the_cpu_preset_and_leaves_no_run(tmp_path, monkeypatch):
    def offline(name):
        raise UsageError(f"{name} could not be fetched.")

    monkeypatch.setattr(critic, "read_weights", offline)
    settings = {"data": write_faces(tmp_path / "faces", banded(20)), "image_size": 32}
    with pytest.raises(UsageError, match=r"resnet18\.a1_in1k could not be fetched"):
        tf_caps.train("fae_gan", settings, preset="cpu", run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
