import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

from tf_caps.errors import UsageError
from tf_caps.models import MODEL_NAMES, get_family
from tf_caps.models.family import NoSettings
from tf_caps.models.settings import Text, typed_settings
from tf_caps.runs.record import Options, Record
from tf_caps.runs.settings import read_settings


@dataclass
class Example:
    count: int = 1
    rate: float = 1.0
    flip: bool = False
    name: str = ""
    kind: Literal["sum", "mean", "none"] = "sum"
    shape: tuple[int, int, int] | None = None
    times: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    note: str | None = None


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("count", Text("10_000"), 10000),
        ("count", np.int64(3), 3),
        ("rate", Text("3e-5"), 3e-5),
        ("rate", 2, 2.0),
        ("flip", Text("False"), False),
        ("name", Text("007"), "007"),
        ("name", Text("none"), "none"),
        ("name", Path("a"), "a"),
        ("kind", Text("none"), "none"),
        ("shape", Text("28,28,1"), (28, 28, 1)),
        ("shape", Text("[28, 28, 1]"), (28, 28, 1)),
        ("shape", [2, 3, 1], (2, 3, 1)),
        ("shape", "none", None),
        ("times", Text("(0.5,)"), (0.5,)),
        ("times", Text(""), ()),
        ("words", Text('["a b", "c"]'), ("a b", "c")),
        ("note", Text("None"), None),
    ],
)
def test_values_take_the_declared_type(key, given, expected):
    assert repr(typed_settings(Example, {key: given})[key]) == repr(expected)


@pytest.mark.parametrize(
    ("key", "given", "wanted"),
    [
        ("count", Text("1.5"), "a whole number"),
        ("count", True, "a whole number"),
        ("count", "3", "a whole number"),
        ("count", None, "a whole number"),
        ("rate", Text("nan"), "a finite number"),
        ("flip", Text("maybe"), "true or false"),
        ("flip", 1, "true or false"),
        ("name", 7, "text"),
        ("kind", Text("max"), "one of sum, mean, none"),
        ("shape", Text("28,28"), "a list of 3 values, each a whole number, or none"),
        ("words", "abc", "a list of values, each text"),
    ],
)
def test_a_wrong_type_names_the_key_and_what_it_takes(key, given, wanted):
    with pytest.raises(UsageError, match=f"^{key} is .* must be {wanted}.$"):
        typed_settings(Example, {key: given})


def test_an_unknown_key_names_the_nearest():
    with pytest.raises(UsageError, match=r"no setting 'Shapes'\. Did you mean 'shape'"):
        typed_settings(Example, {"Shapes": 1})
    with pytest.raises(UsageError, match=r"no setting 'shift'\. This model takes none"):
        typed_settings(NoSettings, {"shift": 1})


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.JSON", '{\r\n"name": "é",\r\n"count": 2}'), ("a.toml", 'name = "é"\r\ncount = 2\r\n')],
)
def test_files_may_have_a_bom_and_crlf(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
    assert read_settings(tmp_path / name) == {"name": "é", "count": 2}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b'{"count": 2,}', "not valid JSON.*line 1"),
        ("a.toml", b"count: 2", "not valid TOML.*line 1"),
        ("a.json", b'{"count": 2, "count": 3}', "'count' is given 2 times"),
        ("a.json", b"[1]", "must hold a table"),
        ("a.json", "{}".encode("utf-16"), "not UTF-8"),
        ("a.yaml", b"count: 2", ".json or .toml"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_settings(tmp_path / name)


@pytest.mark.parametrize(
    ("model", "key", "value", "message"),
    [
        ("scae", "steps", 0, "0, but it must be above 0"),
        ("scae", "parts_weight", -1, "-1.0, but it must be 0 or more"),
        ("scae", "pixel_scale", 0, "0.0, but it must be above 0"),
        ("scae", "mine_at", [1], r"\(1.0,\), but it must be fractions in \[0, 1\)"),
        ("mlcr", "erase", 2, "2.0, but it must be from 0 to 1"),
        ("ccae", "seed", -1, "-1, but it must be from 0 to 2147483647"),
        ("fae_gan", "method", "gan", "'gan', but it must be photographic in a PhotographicConfig"),
    ],
)
def test_replace_checks_a_config_anew(model, key, value, message):
    with pytest.raises(UsageError, match=f"^{key} is {message}.$"):
        replace(get_family(model).presets["quick"], **{key: value})


def test_a_config_from_python_takes_what_converts_without_loss():
    given = {"steps": 1e3, "flip": 1, "mine_at": [0], "data": Path("a"), "seed": np.int64(2)}
    config = replace(get_family("scae").presets["quick"], **given)
    assert repr([getattr(config, key) for key in given]) == "[1000, True, (0.0,), 'a', 2]"


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_any_value_of_any_key_is_taken_or_refused_clearly_and_survives_being_saved(model):
    preset, draw = get_family(model).presets["quick"], np.random.default_rng(0)
    values = [
        0,
        -1,
        3,
        0.5,
        1e30,
        np.nan,
        True,
        None,
        "",
        "auto",
        "x",
        [],
        [1, 2],
        {},
        b"1",
        object(),
    ]
    values += map(Text, ["3", "[2,2,1]", "true", "none", "1e999", "[", "0,255"])
    for key in vars(preset):
        for value in (values[each] for each in draw.permutation(len(values))[:6]):
            try:
                config = replace(preset, **{key: value})
            except UsageError:
                continue
            saved = json.loads(Record(model, config, Options()).to_json())
            assert Record.from_table(saved).config == config
