"""A setting that changes nothing is warned of, and only such a one."""

import json

import numpy as np
import pytest
import tensorflow as tf

from tf_caps.training.request import Request

IMAGES = tf.random.stateless_uniform((4, 12, 12, 1), (0, 0))


def warnings(caplog, preset, settings, file=None):
    caplog.clear()
    Request("scae", file, settings, {"preset": preset}).new_record()
    return caplog.messages


@pytest.mark.parametrize(
    ("preset", "key", "value", "cause"),
    [
        ("quick", "num_objects", 8, "presence=softmax"),
        ("paper", "num_groups", 7, "presence=sigmoid"),
        ("paper", "balance", 2.0, "information_weight=0"),
        ("paper", "light_view", 1.0, "information_weight=0"),
        ("paper", "deslant", True, "ground=scene"),
    ],
)
def test_it_is_named_with_its_cause_and_leaves_the_loss(build, caplog, preset, key, value, cause):
    expected = f"The setting {key} has no effect with {cause}."
    assert warnings(caplog, preset, {key: value}) == [expected]
    losses = [build(preset, **each).loss_terms(IMAGES, True)["loss"] for each in ({}, {key: value})]
    np.testing.assert_array_equal(*losses)


def test_a_setting_that_acts_brings_no_warning(caplog):
    assert warnings(caplog, "quick", {"balance": 1.0, "num_groups": 3, "deslant": True}) == []
    assert warnings(caplog, "paper", {"num_objects": 8}) == []


def test_a_file_of_settings_counts_but_another_runs_record_does_not(caplog, tmp_path):
    record = Request("scae", None, {}, {}).new_record()
    (tmp_path / "config.json").write_text(record.to_json())
    (tmp_path / "mine.json").write_text(json.dumps({"num_objects": 8}))
    assert warnings(caplog, "quick", {}, tmp_path / "config.json") == []
    assert len(warnings(caplog, "quick", {}, tmp_path / "mine.json")) == 1
