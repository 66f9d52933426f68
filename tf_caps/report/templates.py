"""Fills in the Jinja templates of all pages. Every value is escaped unless it is `Markup`.

A template lies beside the module that uses it, and is called by its path in the package. A whole
page extends "report/base.html".
"""

import base64
import re
from typing import Any

import jinja2
from markupsafe import Markup, escape


def render(template: str, **values: Any) -> Markup:
    return Markup(ENVIRONMENT.get_template(template).render(values))


def _prose(text: str) -> Markup:
    """Shows `this` as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _png_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("tf_caps", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters.update(prose=_prose, png_url=_png_url)
