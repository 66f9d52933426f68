"""The manual's examples run, its links lead somewhere and it lists every setting."""

import re
import shlex
import tomllib
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.surface import parser_of

from tf_caps.cli import options
from tf_caps.models import MODEL_NAMES, get_family
from tf_caps.models.settings import typed_settings
from tf_caps.training.request import Request

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # AutoGraph reads the source of what it traces, so the code needs a file.
    script = tmp_path / "example.py"
    script.write_text("\n".join(examples(page)))
    exec(compile(script.read_text(), script, "exec"), {"__name__": "example"})


def prose(page):
    return "".join(page.read_text().split("```")[::2])


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_their_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def commands(page):
    """Those that start one of our programs, in a shell block or in the text."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    lines += re.findall(r"`([^`]+)`", prose(page).replace("\n", " "))
    starts = (
        r"\s*(?:PYTHONPATH=tests )?((?:python [\w-]\S+|tf-caps |make |pytest |pip install ).*?)&?$"
    )
    return [
        shlex.split(found[1], comments=True) for line in lines if (found := re.match(starts, line))
    ]


COMMANDS = [(page.name, words) for page in PAGES for words in commands(page)]


@pytest.mark.parametrize(("page", "words"), COMMANDS, ids=[" ".join(w[:2]) for _, w in COMMANDS])
def test_commands_exist_and_take_their_flags_and_settings(page, words):
    """They are not run, since most train for minutes or need the reader's own files."""
    match words:
        case ["make", target]:
            assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
        case ["pip", "install", *_, package]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            assert set(re.findall(r"\[(\w+)\]", package)) <= project["optional-dependencies"].keys()
        case ["python", "-m", module]:
            assert find_spec(module)
        case ["tf-caps", verb, *flags]:
            check_flags(verb, flags)
        case ["python", file, *flags] if file.startswith("scripts/"):
            check_flags(Path(file).stem, flags)
        case _:
            assert (ROOT / words[1]).is_file()


def check_flags(script, flags):
    given = parser_of(script).parse_args(flags)
    if script == "train" and given.model:
        preset = {"preset": given.preset or "quick"}
        Request(given.model, None, options.settings(given), preset).new_record()
    elif script == "predict" and given.set:
        family = get_family(Path(given.run).name.split("-")[0])
        family.predict_settings(**typed_settings(family.predict_settings, options.settings(given)))


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_every_setting_is_explained(model):
    name = {"pcae": "scae"}.get(model, model).replace("_", "-")
    text = "".join(page.read_text() for page in PAGES if page.stem in (name, f"{name}-config"))
    config = get_family(model).presets["quick"]
    assert [field.name for field in fields(config) if f"`{field.name}`" not in text] == []
