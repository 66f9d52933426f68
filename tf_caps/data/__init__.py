"""Images from embedded sets, files and tensorflow-datasets, as splits that feed tf.data."""

from tf_caps.data.batching import index_batches
from tf_caps.data.loading import load_images, load_inputs
from tf_caps.data.split import ImageData, Split

__all__ = ["ImageData", "Split", "index_batches", "load_images", "load_inputs"]
