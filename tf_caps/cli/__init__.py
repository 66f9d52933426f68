"""The command line: `tf-caps VERB`, or `python scripts/VERB.py`."""

from tf_caps.cli.dispatch import main

__all__ = ["main"]
