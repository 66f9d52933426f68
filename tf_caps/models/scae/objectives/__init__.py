"""The two losses of a layer of object capsules. Each module gives `weights` and `terms`."""

__all__: list[str] = []
