from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.runs import TINY_SCAE

from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.runs.record import Options, Record
from tf_caps.training import train
from tf_caps.training.transfer import take_fitting_weights

pytestmark = pytest.mark.usefixtures("images", "no_curves")


def test_training_starts_from_a_shipped_run(toy_run, shipped, images):
    Path("toy-digits").mkdir()  # an export, say, which must not hide the shipped run
    settings = {"data": images, "seed": 5, "learning_rate": 0.0, "milestones": ()}
    started = train("toy", settings, init="toy-digits")
    assert started.record.options.init == "toy-digits"
    ours, theirs = started.load_model(), toy_run.load_model()
    for one, other in zip(ours.trainable_weights, theirs.trainable_weights, strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_run_of_which_nothing_fits_is_refused(toy_run, images, tmp_path):
    with pytest.raises(UsageError, match=r"No weight of .* fits.*--config=.*config\.json"):
        train("toy", {"data": images, "width": 5}, init=toy_run.path, run_dir=tmp_path / "wide")
    assert not (tmp_path / "wide").exists()


def build(name, **changes):
    family = get_family(name)
    settings = {k: v for k, v in TINY_SCAE.items() if hasattr(family.presets["quick"], k)}
    config = replace(family.presets["quick"], image_shape=(8, 8, 1), **settings | changes)
    return family.build_model(config)


def save_with_random_weights(name, folder):
    model, random = build(name), np.random.default_rng(0)
    model.set_weights([random.uniform(1, 2, weight.shape) for weight in model.weights])
    model.save(folder / "model.keras")
    (folder / "config.json").write_text(Record(name, model.config, Options()).to_json())
    return model


def are_equal(one, other):
    pairs = zip(one.weights, other.weights, strict=True)
    return [np.array_equal(ours, theirs) for ours, theirs in pairs]


def test_other_clusters_keep_the_parts_and_the_object_encoder(tmp_path, caplog):
    source, model = save_with_random_weights("scae", tmp_path), build("scae", num_clusters=4)
    take_fitting_weights(model, str(tmp_path))
    assert all(are_equal(model.part_encoder, source.part_encoder))
    ours, theirs = model.objects, source.objects
    assert all(are_equal(ours.encoder, theirs.encoder))
    assert not any(are_equal(ours.decoder, theirs.decoder))
    assert "no counterpart: centers, objects.decoder, " in caplog.text


def test_a_trained_part_stage_starts_the_whole_model(tmp_path, caplog):
    source, model = save_with_random_weights("pcae", tmp_path), build("scae")
    take_fitting_weights(model, str(tmp_path))
    assert all(are_equal(model.part_encoder, source.part_encoder))
    assert all(are_equal(model.part_decoder, source.part_decoder))
    assert "no counterpart: centers, objects, familiar." in caplog.text


def test_settings_that_change_what_the_weights_mean_are_named(tmp_path, caplog):
    save_with_random_weights("scae", tmp_path)
    take_fitting_weights(build("scae"), str(tmp_path))
    assert "--set" not in caplog.text
    take_fitting_weights(build("scae", num_heads=2, deslant=True), str(tmp_path))
    assert "add --set deslant=auto num_heads=4." in caplog.text
