"""The encoders and decoders of part and object capsules."""

__all__: list[str] = []
