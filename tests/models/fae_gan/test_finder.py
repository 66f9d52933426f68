from dataclasses import replace

import numpy as np
import pytest
from support.backbones import write_dinov2
from support.faces import banded

from tf_caps.data import Split
from tf_caps.errors import UsageError
from tf_caps.models.fae_gan.photographic.finder import Finder
from tf_caps.models.fae_gan.photographic.probes import probes


def test_a_probe_finds_all_of_a_thing_from_its_usual_place_and_its_one_colour():
    """Hair covers the first 10 patches and some of the next 30. Others have any colour."""
    random = np.random.default_rng(0)
    is_hair = random.random((200, 100)) < np.repeat([1, 0.4, 0], [10, 30, 60])
    tokens = random.normal(size=(200, 100, 12))
    tokens[..., 0] += 6 * is_hair
    tokens[..., 1] += 6 * (np.arange(100) < 10)
    colours = np.where(is_hair[..., None], random.random((200, 1, 3)), random.random((200, 100, 3)))
    usual = np.float32(np.arange(100) < 10)[:, None]
    line = probes(np.float32(tokens[:100]), colours[:100], usual)[:, 0]
    found = tokens[100:] @ line[:-1] + line[-1] > 0.5
    assert np.mean(found == is_hair[100:]) > 0.97 and found[:, 10:][is_hair[100:, 10:]].mean() > 0.9


def test_faces_that_are_all_alike_teach_a_probe_nothing():
    tokens = np.tile(np.eye(16, 4, dtype="float32"), (5, 1, 1))
    assert not probes(tokens, np.zeros((5, 16, 3)), np.eye(16, 1)).any()


TOP = np.float32(np.indices((3, 32, 32))[1] < 16)
SUITS = np.array([True, False, False])


def test_without_a_network_the_thing_is_what_has_the_colour_of_its_usual_place(tiny):
    """Hair covers the top of both faces, and hangs down at the left of the first."""
    images = np.tile(np.float32([0.2, 0.6, 0.9]), (2, 32, 32, 1))
    images[:, :12] = images[0, :20, :8] = 0.5, 0.2, 0.1
    usual = np.zeros((3, 32, 32), "float32")
    usual[:, :20, :8], usual[:, :12] = 0.4, 1
    finder = Finder(tiny("photographic"))
    scores = finder.study(Split.from_arrays(images), usual, SUITS)
    np.testing.assert_array_equal(scores[..., 0] > 0.5, images[:, ::2, ::2, 0] == 0.5)
    np.testing.assert_allclose(finder(2 * images - 1), scores, atol=0.02)
    assert scores[..., 1:].max() < 0.01


def test_a_finder_scores_a_face_later_as_it_did_when_it_learned(tiny, tmp_path):
    config = tiny("photographic", pretrained="x", backbone_weights=write_dinov2(tmp_path))
    finder, faces = Finder(config), banded(4).images
    scores = finder.study(faces, TOP, SUITS)
    np.testing.assert_allclose(finder(2 * faces.read([0, 1]) - 1), scores[:2], atol=1e-3)
    assert np.ptp(scores[..., 0]) > 0.9 and not scores[..., 1:].any()
    with pytest.raises(UsageError, match="set backbone_weights"):
        Finder(replace(config, backbone_weights="no such folder")).study(faces, TOP, SUITS)
