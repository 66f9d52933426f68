"""The scores. Labels are read here, and nowhere in training."""

import numpy as np
import tensorflow as tf
from sklearn.metrics import normalized_mutual_info_score

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.clustering.novelty import usual
from tf_caps.data import Split
from tf_caps.evaluation import clustering
from tf_caps.evaluation.clustering import Labelled
from tf_caps.figure.sampling import sides
from tf_caps.models.family import Metrics
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.models.gcae.viewing import BATCH, cleared
from tf_caps.models.inference import Arrays, joined, sample

# The most training views on which clusters are matched to classes, and the misfit is measured.
_FIT_VIEWS = 3000


def interpret(model: CapsuleNetworks, views: Split, *names: str) -> Arrays:
    """The model's outputs of these `names`, and "error", the squared error of each drawing."""
    pieces = []
    for batch in views.batches(BATCH):
        batch = cleared(model.config, batch)
        whole = tf.eye(2, 3, [len(batch)]), sides(batch)
        outputs = model.in_batches(
            model.interpret, batch, *whole, settings=(model.config.refine_steps,)
        )
        error = np.mean(np.square(outputs["drawing"] - batch), (1, 2, 3))
        pieces.append({name: outputs[name] for name in names} | {"error": error})
    return joined(pieces)


def fit_novelty(model: CapsuleNetworks, train: Split) -> None:
    novelty = interpret(model, sample(train, _FIT_VIEWS // 2), "novelty")["novelty"]
    model.usual_misfit.assign(model.usual_misfit.numpy() * usual(novelty))


def scores(model: CapsuleNetworks, train: Split, held_out: Split) -> Metrics:
    """Those that need labels are left out without them. A blank view counts as an error."""
    count, found = model.config.num_clusters, interpret(model, held_out, "cluster")
    clusters, train = found["cluster"], sample(train, _FIT_VIEWS)
    known, unknown = (_pixels(each) for each in (train, held_out))
    sizes = np.bincount(clusters[clusters >= 0], minlength=count)
    measured: Metrics = {
        "reconstruction_mse": float(found["error"].mean()),
        "mean_image_mse": float(np.mean(np.square(unknown - known.mean(0)))),
        "cluster_sizes": sizes.tolist(),
        "effective_clusters": clustering.effective_clusters(sizes),
    }
    if train.labels is None or held_out.labels is None:
        return measured
    fitted = Labelled(interpret(model, train, "cluster")["cluster"], train.labels)
    guesses = np.append(_matched(count, fitted), -1)[clusters]
    pixels = Labelled(known, train.labels), Labelled(unknown, held_out.labels)
    return {
        "lin_match": float(np.mean(guesses == held_out.labels)),
        "majority_match": clustering.majority_match(fitted, Labelled(clusters, held_out.labels)),
        "nmi": float(normalized_mutual_info_score(held_out.labels, clusters)),
        "pixel_lin_match": clustering.lin_match(kmeans_centers(known, count), *pixels),
    } | measured


def classes_of(model: CapsuleNetworks, labelled: Split) -> np.ndarray:
    """[K]: the class that is matched to each cluster, one to one, or -1."""
    labelled = sample(labelled, _FIT_VIEWS)
    clusters = interpret(model, labelled, "cluster")["cluster"]
    return _matched(model.config.num_clusters, Labelled(clusters, np.asarray(labelled.labels)))


def _matched(count: int, clusters: Labelled) -> np.ndarray:
    shape = (count + 1, clusters.labels.max() + 1)  # the last row takes the blanks
    return clustering.match_clusters(clustering.contingency(*clusters, shape)[:-1])


def _pixels(views: Split) -> np.ndarray:
    return views.read(np.arange(len(views))).reshape(len(views), -1)
