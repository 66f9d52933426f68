"""A stored run's settings hold when it is repeated or resumed."""

import shutil

import pytest
from support.store_runs import STORED

from tf_caps.errors import UsageError
from tf_caps.runs import Run
from tf_caps.training.request import Request

RELEASED = STORED / "format-1/scae"


def test_a_config_of_format_1_takes_no_later_key_from_the_preset():
    request = Request("scae", RELEASED / "config.json", {}, {"preset": "cpu"})
    assert request.new_record().config == Run.open(RELEASED).record.config


def test_a_stored_ground_holds_for_new_data():
    config = Request("scae", RELEASED / "config.json", {"data": "other"}, {}).new_record().config
    assert (config.ground, config.image_shape) == ("scene", None)


def test_resuming_may_repeat_that_the_data_chooses_the_ground(tmp_path):
    copy = shutil.copytree(RELEASED, tmp_path / "run")
    run = Request("scae", None, {"ground": "auto"}, {}).run_to_resume(copy)
    assert run.record.config.ground == "scene"
    with pytest.raises(UsageError, match="cannot resume with 'plain'"):
        Request("scae", None, {"ground": "plain"}, {}).run_to_resume(copy)
