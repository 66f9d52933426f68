"""What the models share that sort pictures into clusters."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.clustering import counting
from tf_caps.data.images import arrays
from tf_caps.data.images.parts import Part
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.config import ImageConfig, ReadingConfig
from tf_caps.models.family import Serving
from tf_caps.models.figures import FigureConfig
from tf_caps.models.settings import AUTO, OrAuto, must_be

logger = logging.getLogger(__name__)

_MOST_CLUSTERS = 10_000


@dataclass(frozen=True, kw_only=True)
class ClusterCountConfig(ImageConfig):
    """A run stores the number that `num_clusters=auto` chose, and its `cluster_evidence`."""

    left_to_data: ClassVar[tuple[tuple[str, object], ...]] = (("num_clusters", AUTO),)
    from_data: ClassVar[tuple[str, ...]] = (*ImageConfig.from_data, "cluster_evidence")

    num_clusters: Annotated[
        int,
        must_be(
            f"2 or more, up to {_MOST_CLUSTERS:,}, or auto",
            lambda n: n == AUTO or 2 <= n <= _MOST_CLUSTERS,
        ),
        OrAuto,
    ] = 10
    cluster_evidence: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ClusterConfig(ClusterCountConfig, FigureConfig):
    """Of a model that sorts figures."""

    left_to_data: ClassVar[tuple[tuple[str, object], ...]] = (
        *FigureConfig.left_to_data,
        *ClusterCountConfig.left_to_data,
    )


ClusterConfigT = TypeVar("ClusterConfigT", bound=ClusterCountConfig)


def counted(config: ClusterConfigT, points: np.ndarray) -> ClusterConfigT:
    """`config` with the number of clusters that suits `points` [n,F]."""
    evidence = counting.evidence(points)
    first, *others = (np.argsort(evidence)[::-1][:3] + counting.FEWEST).tolist()
    next_best = f" The next best: {', '.join(map(str, others))}." * bool(others)
    logger.info("The images fall most cleanly into %d clusters.%s", first, next_best)
    return replace(config, num_clusters=first, cluster_evidence=evidence)


def names_of(model: Any) -> tuple[str, ...]:
    """Of each of the model's clusters, or "" for one that has none."""
    return tuple(model.cluster_names.get(each, "") for each in range(model.config.num_clusters))


def with_names(model: Any, outputs: Tensors) -> Tensors:
    """Adds the "name" of each "cluster". That of -1 is empty."""
    return outputs | {"name": tf.gather(("", *names_of(model)), outputs["cluster"] + 1)}


def with_clusters(model: Any, serving: Serving) -> Serving:
    """`serving` with the clusters' names, and with the signature that gives only the clusters."""

    def predict(images: tf.Tensor) -> Tensors:
        return with_names(model, serving.predict(images))

    def clusters(images: tf.Tensor) -> Tensors:
        outputs = serving.encode(images)
        return with_names(model, {name: outputs[name] for name in ("cluster", "confidence")})

    return replace(serving, predict=predict, clusters=clusters)


def parts_of(config: ReadingConfig, images: Iterable[ArrayLike]) -> list[Part]:
    """An array of images, or pictures of any sizes, read as the model's training data was."""
    if isinstance(images, str | bytes) or not isinstance(images, Iterable):
        raise UsageError("Give an array of images, or a list of them. For files, use `predict`.")
    stacks = (
        [np.asarray(images)]
        if hasattr(images, "shape")
        else [np.asarray(each)[None] for each in images]
    )
    read = (
        arrays.parts_of({"images": each}, "the input", config.reading)
        for each in stacks
        if len(each)
    )
    return [parts["train"] for parts in read]
