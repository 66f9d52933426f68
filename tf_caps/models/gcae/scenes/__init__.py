"""Pictures of several objects: explaining them, and learning from them."""

__all__: list[str] = []
