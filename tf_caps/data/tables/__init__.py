"""Tables of labels, as text files or workbooks."""

__all__: list[str] = []
