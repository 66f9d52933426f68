"""Takes a figure off its ground and into its own frame, in stock TensorFlow ops.

Every op here is also built into LiteRT, so that each export can see what training saw.
"""

from tf_caps.figure.isolation import Framing, Isolated

__all__ = ["Framing", "Isolated"]
