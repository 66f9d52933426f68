"""Finding, aligning and pasting the faces in ordinary photos."""

from tf_caps.photos.reading import Photo, read_photos

__all__ = ["Photo", "read_photos"]
