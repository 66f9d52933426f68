"""Programs that were written against a release keep working. Never take a line out of its list."""

from importlib import import_module

import pytest
from support import surface
from support.store_runs import STORED

import tf_caps


def test_every_module_name_and_argument_is_there():
    released = surface.released("name")
    modules = {line.split()[1] for line in released}
    assert sorted(released - set(surface.names(modules))) == []


@pytest.mark.parametrize(("kind", "today"), [("flag", surface.flags), ("key", surface.keys)])
def test_every_flag_preset_and_key_is_there(kind, today):
    released = surface.released(kind)
    assert released and sorted(released - set(today())) == []


@pytest.mark.parametrize("name", sorted({line.split()[1] for line in surface.released("export")}))
def test_an_export_keeps_its_inputs_and_outputs(name):
    released = surface.released(f"export {name}")
    today = surface.exports(name, tf_caps.load(min(STORED.glob(f"*/{name}"))))
    assert released and sorted(released - set(today)) == []


def test_an_old_path_leads_to_the_same_thing_and_a_wrong_one_nowhere():
    from tf_caps.training.settings import Text, read_settings

    from tf_caps.data.faces import Faces

    assert Faces is tf_caps.data.Faces and Text is tf_caps.models.settings.Text
    assert read_settings is tf_caps.runs.settings.read_settings
    assert tf_caps.training.predict is tf_caps.training.results.predict is tf_caps.tasks.predict
    # Keras looks for the class of a saved layer in the `vars` of its old module.
    assert vars(tf_caps.layers.part_encoder)["PartEncoder"] is tf_caps.layers.PartEncoder
    assert not hasattr(tf_caps.training, "nothing")
    with pytest.raises(ModuleNotFoundError):
        import_module("tf_caps.data.nothing")
