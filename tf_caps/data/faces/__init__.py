"""Sets of faces with yes-or-no labels."""

from tf_caps.released import forwarding

__all__: list[str] = []
__getattr__ = forwarding(__name__)
