"""Our own editor, which retouches colours and draws small regions anew. Images are in [-1, 1]."""

__all__: list[str] = []
