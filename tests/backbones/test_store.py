from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from support.image_files import noise

from tf_caps.backbones.store import FeatureStore

IMAGES = noise(3, 4, 4, 3)
MEANS = IMAGES.mean(1) / 255


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CAPS_CACHE", str(tmp_path))


def store(identity, gain=1.0):
    def call(images):
        return gain * tf.reduce_mean(images, 1)

    return FeatureStore(SimpleNamespace(side=4, feature_shape=(4, 3), identity=identity, call=call))


def test_features_are_computed_once_for_each_picture_and_backbone():
    store(b"one").features(IMAGES[:2])
    # What a network of the same identity would give now shows which pictures went through it.
    found = store(b"one", gain=-1.0).features(IMAGES[::-1])
    np.testing.assert_allclose(found, [-MEANS[2], MEANS[1], MEANS[0]], atol=1e-3)
    np.testing.assert_allclose(store(b"other", gain=2.0).features(IMAGES), 2 * MEANS, atol=1e-3)


def test_a_damaged_cache_costs_only_time(tmp_path, caplog):
    (tmp_path / "features").mkdir()
    (tmp_path / "features/cache.db").write_text("no database" * 100)
    np.testing.assert_allclose(store(b"one").features(IMAGES), MEANS, atol=1e-3)
    assert caplog.text.count("Features are not kept") == 1
