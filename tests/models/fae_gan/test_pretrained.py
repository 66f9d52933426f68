from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.backbones import resnet_arrays
from support.faces import banded, write_faces

import tf_caps
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.fae_gan.photographic import game


def test_the_critic_learns_behind_frozen_weights(built, tmp_path):
    save_file(arrays := resnet_arrays(), tmp_path / "model.safetensors")
    model = built("photographic", batch_size=3, pretrained=str(tmp_path), backbone_weights=None)
    curriculum = model.game.curriculum(banded(20))
    curriculum.at_milestone(0)
    model.update(next(iter(curriculum.batches(0).take(1))))

    last = model.game.features.resnet.blocks[-1].second.convolution.kernel
    np.testing.assert_array_equal(last, arrays["layer2.1.conv2.weight"].transpose(2, 3, 1, 0))
    assert all(np.any(each.bias.numpy()) for each in model.game.tone_critic.read)  # they start at 0


def test_a_failed_download_stops_the_cpu_preset_and_leaves_no_run(tmp_path, monkeypatch):
    def offline(name):
        raise UsageError(f"{name} could not be fetched.")

    monkeypatch.setattr(game, "read_weights", offline)
    settings = {"data": write_faces(tmp_path / "faces", banded(20)), "image_size": 32}
    with pytest.raises(UsageError, match=r"resnet18\.a1_in1k could not be fetched"):
        tf_caps.train("fae_gan", settings, preset="cpu", run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_synthetic_faces_need_no_download():
    family = get_family("fae_gan")
    data = family.load_data(config := replace(family.presets["quick"], image_size=32))
    assert config.pretrained and family.resolve(config, data).pretrained is None
