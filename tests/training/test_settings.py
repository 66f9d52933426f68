from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

from tf_caps.errors import UsageError
from tf_caps.models.family import NoSettings
from tf_caps.training.settings import Text, read_settings, typed_settings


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
