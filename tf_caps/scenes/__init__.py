"""Finds the objects of a scene, given an `Artist` that proposes and draws them.

A `Page` gives the ink, `clutter` takes away what can be no object, and `parsing` searches for the
set of drawings that `objective` values most. `finding` joins those steps.
"""

__all__: list[str] = []
