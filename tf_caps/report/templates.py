"""Fills in the Jinja templates of all pages. Every value is escaped unless it is `Markup`.

A template lies beside the module that uses it, and is called by its path in the package. A whole
page extends "report/base.html".
"""

import base64
import io
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from PIL import Image


def render(template: str, **values: Any) -> Markup:
    return Markup(_ENVIRONMENT.get_template(template).render(values))


def write(template: str, path: Path, **values: Any) -> None:
    """Writes piece by piece, so that a generator among the `values` is never held whole."""
    _ENVIRONMENT.get_template(template).stream(values).dump(str(path), "utf-8")


def picture_url(picture: Image.Image, kind: str = "PNG", **options: Any) -> str:
    """An address that holds the picture itself, saved with Pillow's `options`."""
    picture.save(file := io.BytesIO(), kind, **options)
    return _data_url(file.getvalue(), kind)


def _prose(text: str) -> Markup:
    """Shows `this` as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _data_url(content: bytes, kind: str = "PNG") -> str:
    return f"data:image/{kind.lower()};base64,{base64.b64encode(content).decode()}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("tf_caps", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(prose=_prose, data_url=_data_url)
