"""The local page on which a person names a run's clusters and corrects a book's text."""

from tf_caps.review.server import review

__all__ = ["review"]
