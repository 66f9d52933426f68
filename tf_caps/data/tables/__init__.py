"""Tables of labels, as text files or workbooks."""

from tf_caps.released import forwarding

__all__: list[str] = []
__getattr__ = forwarding(__name__)
