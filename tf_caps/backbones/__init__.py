"""Feature networks and their pretrained weights."""

__all__: list[str] = []
