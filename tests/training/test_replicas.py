"""Two replicas make the update that one makes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.runs import TINY_PAIRED_SCAE, last_checkpoint, start_python

from tf_caps.errors import UsageError
from tf_caps.training.devices import Devices

WHOLE_BATCH_TERMS = ("prior_between", "posterior_between", "information")
SCAE = TINY_PAIRED_SCAE | {f"{term}_weight": 10.0 for term in WHOLE_BATCH_TERMS}
SCAE |= {"part_noise": 2.0, "object_noise": 2.0}
# Adam would hide a doubled gradient, and blow the rounding of a vanishing one up to a full step.
SCAE |= {"optimizer": "rmsprop", "learning_rate": 1e-3}
GCAE = {"steps": 3, "batch_size": 8, "num_clusters": 3, "num_parts": 2, "contrast_weight": 1.0}
GCAE |= {"ground": "scene", "optimizer": "rmsprop", "learning_rate": 1e-3}
TRAININGS = {"toy": {}, "scae": SCAE, "gcae": GCAE}


@pytest.fixture(scope="module")
def folder(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    requests = {name: settings | {"data": str(images)} for name, settings in TRAININGS.items()}
    script = Path(__file__).with_name("train_on_replicas.py")
    process = start_python(script, folder, json.dumps(requests))
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return folder


@pytest.mark.parametrize("name", TRAININGS)
@pytest.mark.slow
def test_terms_weights_and_optimiser_state_agree(folder, name):
    runs = [folder / name / strategy for strategy in ("single", "mirrored")]
    histories = [pd.read_csv(run / "history.csv").drop(columns="seconds") for run in runs]
    pd.testing.assert_frame_equal(*histories, rtol=1e-4, atol=1e-5)

    # The optimiser's momenta hold the updates themselves, at their own scale.
    one, two = map(last_checkpoint, runs)
    assert one.keys() == two.keys()
    for key, value in one.items():
        tolerance = 1e-3 * np.abs(value).max() + 1e-7
        np.testing.assert_allclose(two[key], value, rtol=0, atol=tolerance, err_msg=key)


def test_a_batch_that_cannot_be_shared_equally_is_refused():
    devices = Devices("single")
    devices.replicas = 3
    with pytest.raises(UsageError, match=r"3 replicas cannot share.*batch_size=9"):
        devices.require_equal_shares(8)
