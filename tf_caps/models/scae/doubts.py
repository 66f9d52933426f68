"""Says when the clusters that `predict` writes are guesses, and why."""

from collections.abc import Iterator

import numpy as np

from tf_caps.clustering.novelty import MANY
from tf_caps.data import Split
from tf_caps.data.images.figures import PLAIN_SHARE, Cut, has_plain_ground
from tf_caps.data.images.pictures import from_array
from tf_caps.figure import Framing
from tf_caps.models.inference import sample
from tf_caps.models.scae.model import StackedCapsuleAutoencoder

# A model that stored no typical images finds half of its own training images novel.
_MANY_IF_UNFITTED = 0.8
_CROWDED, _ENOUGH_TO_CROWD = 0.9, 20
# The inputs that are examined for a cause.
_EXAMINED = 25


def doubts(
    model: StackedCapsuleAutoencoder,
    inputs: Split,
    inverted: bool,
    cluster: np.ndarray,
    novelty: np.ndarray,
) -> Iterator[str]:
    """Warnings about the answers [n] for `inputs`, which were seen as negatives if `inverted`."""
    blank, total = cluster < 0, len(inputs)
    if blank.any():
        yield (
            f"{_some(inputs, blank)} blank: nothing stands out from the ground, so there is no "
            "cluster. Look for an empty page, faint ink or a wrong exposure."
        )
    novel = (novelty > 1) & ~blank
    sizes = np.bincount(cluster[~blank], minlength=1)
    many = MANY if model.familiar.is_fitted else _MANY_IF_UNFITTED
    is_strange = novel.sum() >= many * max(sizes.sum(), 1)
    if is_strange:
        yield (
            f"{_some(inputs, novel)} unlike the training images (novelty above 1), so the cluster "
            f"is a guess. {_likely_cause(model, inputs.subset(np.flatnonzero(novel)), inverted)}"
        )
    if sizes.sum() >= _ENOUGH_TO_CROWD and sizes.max() >= _CROWDED * sizes.sum():
        cause = "They may all be of one kind, or differ in ways that the model never learned."
        if is_strange:
            cause = "That is likely where the model puts what it does not know."
        yield f"{sizes.max():,} of {total:,} inputs fall in one cluster, {sizes.argmax()}. {cause}"


def _some(inputs: Split, chosen: np.ndarray) -> str:
    name = inputs.names[int(chosen.argmax())]
    if chosen.sum() == 1:
        return f"{name} is"
    return f"{chosen.sum():,} of {len(inputs):,} inputs, such as {name}, are"


def _likely_cause(model: StackedCapsuleAutoencoder, novel: Split, inverted: bool) -> str:
    novel = sample(novel, _EXAMINED)
    other_kind = "They may show another kind of thing; if so, train on pictures like these."
    if novel.is_framed:
        if np.mean(list(map(has_plain_ground, novel.originals(range(len(novel)))))) < 0.5:
            return "The ground is not plain. Crop each picture to one figure on bare paper."
        return f"A picture may hold several figures, ruled lines or a turned figure. {other_kind}"

    def would_help(images: np.ndarray) -> bool:
        found = model.answers(Split.from_arrays(images), ["novelty"])
        return bool(np.median(found["novelty"]) <= 1)

    images = novel.read(np.arange(len(novel)))
    if would_help(images if inverted else 1 - images):
        return f"Dark and light seem to be swapped. {'Drop' if inverted else 'Add'} --invert."
    pixels = np.rint(255 * images).astype("uint8")
    is_plain = np.mean([has_plain_ground(from_array(image)) for image in pixels]) >= PLAIN_SHARE
    if is_plain and would_help(Cut(Framing(model.config.shape)).batch(pixels)):
        return (
            "The paper, or the figure's place or size, differs from the training's. A model that "
            "is trained with ground=plain ignores those."
        )
    return other_kind
