"""Our own editor, which changes only a region of the face. Images are [B,S,S,3] in [-1, 1]."""

__all__: list[str] = []
