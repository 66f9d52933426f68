from dataclasses import replace

import numpy as np
from safetensors.numpy import save_file

import tf_caps
from tf_caps.backbones.resnet import ResNet
from tf_caps.backbones.timm_weights import _by_timm_name
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.fae_gan import family

SMALL = {"image_size": 32, "width": 4, "decoder_width": 4, "critic_width": 4, "batch_size": 4}


def test_the_critic_learns_behind_frozen_weights_that_the_run_keeps(tmp_path):
    resnet, file = ResNet(18), tmp_path / "resnet.safetensors"
    resnet.build((None, None, None, 3))
    arrays = {name: each.numpy() for name, each in _by_timm_name(resnet)}
    by_torch = {k: x.transpose(3, 2, 0, 1).copy() if x.ndim == 4 else x for k, x in arrays.items()}
    save_file(by_torch, file)
    settings = SMALL | {"steps": 2, "pretrained": str(file), "label_names": ["Eyeglasses"]}
    run = tf_caps.train("fae_gan", settings, preset="cpu", run_dir=tmp_path / "run")
    file.unlink()

    maps = tf_caps.load(run).game.critic.maps
    images = np.random.default_rng(0).normal(size=(2, 32, 32, 3)).astype("float32")
    np.testing.assert_array_equal(maps.resnet.maps(images)[-1], resnet.maps(images)[4])
    assert all(np.any(convolve.bias.numpy()) for convolve in maps.read)  # they start at 0


def test_the_cpu_preset_still_trains_offline_and_says_what_it_loses(monkeypatch, caplog):
    def offline(name):
        raise UsageError(f"{name} could not be fetched.")

    monkeypatch.setattr(family, "read_weights", offline)
    editors = get_family("fae_gan")
    config = replace(editors.presets["cpu"], image_size=32)
    assert editors.resolve(config, editors.load_data(config)).pretrained is None
    assert "could not be fetched" in caplog.text and "much worse" in caplog.text
