"""The names under which weights are saved, and where older formats kept them."""

__all__: list[str] = []
