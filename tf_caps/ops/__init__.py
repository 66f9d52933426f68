"""The renderer: templates warped onto a canvas, and the likelihood of an image under them."""

from tf_caps.ops.render import render_templates

__all__ = ["render_templates"]
