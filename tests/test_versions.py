"""The extra `oldest` is what tests the lowest versions, so it must name every one."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

# Whichever release of these suits the pinned TensorFlow is tested.
FOLLOWING = {"tensorflow-probability", "dm-sonnet"}


def versions(lines, operator):
    return {
        requirement.name: Version(each.version.removesuffix(".*"))
        for requirement in map(Requirement, lines)
        for each in requirement.specifier
        if each.operator == operator and requirement.name not in FOLLOWING
    }


def test_the_oldest_extra_pins_each_lowest_version():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    lowest = versions(project["dependencies"], ">=")
    assert {"numpy", "pandas", "pillow", "scikit-learn"} <= lowest.keys()
    assert versions(project["optional-dependencies"]["oldest"], "==") == lowest
