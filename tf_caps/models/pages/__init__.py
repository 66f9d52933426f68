"""From a scanned book to its text: an alphabet learned with no labels, and a reader it teaches."""

from tf_caps.models.pages.config import PagesConfig
from tf_caps.models.pages.model import PageReader

__all__ = ["PageReader", "PagesConfig"]
