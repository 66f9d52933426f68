"""Sets of faces with yes-or-no labels."""

__all__: list[str] = []
