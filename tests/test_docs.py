"""The manual's examples run, its links lead somewhere and it lists every setting."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from tf_caps.models import MODEL_NAMES, get_family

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = "".join(page.read_text().split("```")[::2])
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_every_setting_is_explained(model):
    name = {"pcae": "scae"}.get(model, model).replace("_", "-")
    text = "".join(page.read_text() for page in PAGES if page.stem in (name, f"{name}-config"))
    config = get_family(model).presets["paper"]
    assert [field.name for field in fields(config) if f"`{field.name}`" not in text] == []
