"""Images from embedded sets, files and tensorflow-datasets, as splits that feed tf.data."""

from tf_caps.data.batching import index_batches
from tf_caps.data.faces.labelled import FaceData, Faces
from tf_caps.data.faces.loading import load_faces, load_unlabelled_faces
from tf_caps.data.images.loading import load_images, load_inputs
from tf_caps.data.split import ImageData, Split

__all__ = [
    "FaceData",
    "Faces",
    "ImageData",
    "Split",
    "index_batches",
    "load_faces",
    "load_images",
    "load_inputs",
    "load_unlabelled_faces",
]
