"""The renderer: templates warped onto a canvas, and the likelihood of an image under them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tf_caps.ops.render import render_templates

__all__ = ["render_templates"]


def __getattr__(name: str) -> object:
    # `make cuda-check` imports tf_caps.ops.build where there is no TensorFlow.
    if name == "render_templates":
        from tf_caps.ops.render import render_templates

        return render_templates
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
