"""Pictures of several objects, at their own size, and what is known to be in them."""

__all__: list[str] = []
