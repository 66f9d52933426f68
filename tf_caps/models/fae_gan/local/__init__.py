"""The editor of version 0.1. Its stored runs open and go on training, and no new one is made."""

__all__: list[str] = []
