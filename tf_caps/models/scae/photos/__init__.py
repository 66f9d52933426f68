"""`--preset=photos`: object capsules over the features of a pretrained backbone."""

__all__: list[str] = []
