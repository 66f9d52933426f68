"""The photo sorter, `--model=scae --preset=photos`: capsules over a pretrained backbone."""

from tf_caps.models.photo_sorter.config import PhotoSorterConfig
from tf_caps.models.photo_sorter.model import PhotoCapsules

__all__ = ["PhotoCapsules", "PhotoSorterConfig"]
