"""Where a training on photographs starts, and the pairs that it is shown."""

import numpy as np
import tensorflow as tf
from sklearn.preprocessing import normalize

from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.clustering.neighbors import nearest_others
from tf_caps.clustering.projection import directions, fitted_pca
from tf_caps.data import Split, index_batches
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.inference import collect, sample
from tf_caps.models.photo_sorter.model import CODE, PhotoCapsules

#: The most pictures that a training learns from, which keeps its memory flat.
MOST_PICTURES = 20_000

_WHITENING = 0.25  # the power of its variance by which each axis is divided
_SMOOTHINGS, _SHARPNESS = 2, 5.0


class SimilarPictures(Curriculum):
    """Each picture's features with those of one of its nearest neighbours."""

    milestones = (0,)

    def __init__(self, model: PhotoCapsules, images: Split) -> None:
        self.model, self.config = model, model.config
        model.backbone.load(self.config.pretrained)
        self.features = model.features_of(sample(images, MOST_PICTURES))
        self.wholes = summaries(self.features)
        self.neighbors = nearest_others(directions(self.wholes), self.config.neighbors)

    def at_milestone(self, step: int) -> None:
        """Fits the codes' axes, and starts the capsules from k-means."""
        model, count = self.model, self.config.num_clusters

        def total(batch: tf.Tensor) -> Tensors:
            return {"sum": tf.reduce_sum(tf.nn.l2_normalize(batch[..., 0], 2), 0)[None]}

        model.means.assign(collect(total, self.features)["sum"].sum(0) / len(self.features))
        pca = fitted_pca(self.wholes, CODE)
        axes = pca.components_.T / (pca.explained_variance_ + 1e-6) ** _WHITENING
        model.axes.assign(np.pad(axes, [(0, 0), (0, CODE - axes.shape[1])]))

        codes = normalize((self.wholes - pca.mean_) @ model.axes.numpy())
        for _ in range(_SMOOTHINGS):
            codes = normalize(sum(codes[each] for each in self.neighbors.T) + 2 * codes)
        kmeans = fitted_kmeans(codes, count)
        model.kernel.assign(_SHARPNESS * kmeans.cluster_centers_.T)
        # Half way to equal shares: k-means' own are too uneven, and kinds need not be equal.
        shares = np.sqrt(np.bincount(kmeans.labels_, minlength=count) + 1)
        model.log_shares.assign(np.log(shares / shares.sum()))

    def batches(self, start: int) -> tf.data.Dataset:
        config, neighbors = self.config, tf.constant(self.neighbors)

        def pair(step: tf.Tensor, rows: tf.Tensor) -> Tensors:
            seed, count = tf.stack([step, config.seed]), neighbors.shape[1]
            ranks = tf.random.stateless_uniform(rows.shape, seed, 0, count, "int64")
            partners = tf.gather_nd(neighbors, tf.stack([rows, ranks], 1))
            return {"image": self.features.gather(rows), "partner": self.features.gather(partners)}

        return index_batches(len(self.features), config.batch_size, config.seed, start).map(pair)


def summaries(features: Split) -> np.ndarray:
    """[n,D] of length 1: the backbone's summary of each whole picture."""
    return normalize(collect(lambda batch: {"whole": batch[:, 0, :, 0]}, features)["whole"])
