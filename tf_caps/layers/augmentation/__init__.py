"""Random changes to training images."""

__all__: list[str] = []
