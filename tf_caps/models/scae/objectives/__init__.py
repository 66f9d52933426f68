"""The two losses that SCAE can train with. Each module gives `weights` and `terms`."""

__all__: list[str] = []
