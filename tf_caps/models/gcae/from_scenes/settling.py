"""The settings that scenes decide: which side is ink, how large an object is, and colour."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tf_caps.data.scenes.pictures import Scenes
from tf_caps.errors import UsageError
from tf_caps.models.gcae.config import GcaeConfig
from tf_caps.scenes import blobs
from tf_caps.scenes.finding import SMALLEST_SIZE, require_room
from tf_caps.scenes.page import Page

logger = logging.getLogger(__name__)

_SAMPLE = 40
# Ink has colours of its own if one pixel in fifty is this far from the usual hue.
_OTHER_HUE = 0.45


def resolved(config: GcaeConfig, train: Scenes) -> GcaeConfig:
    if config.image_shape and config.object_size and config.ink != "auto":
        return config
    sample = train.spread(_SAMPLE)
    if config.ink == "auto":
        pages = (Page.survey(pixels) for pixels in sample)
        votes = [page.is_dark for page in pages if len(page.blobs.areas)]
        config = replace(config, ink="dark" if 2 * sum(votes) >= len(votes) else "light")

    def plain_pages() -> Iterator[Page]:
        return (page for pixels in sample if (page := Page.survey(pixels, config.ink)).is_plain)

    if 2 * (plain := sum(1 for _ in plain_pages())) < len(sample):
        raise UsageError(
            f"Only {plain} of {len(sample)} sampled pictures have a plain ground, so objects "
            "cannot be told from it. scenes=true needs figures on paper, a slide or the like."
        )
    if not (size := config.object_size or blobs.object_size(p.blobs for p in plain_pages())):
        raise UsageError("The sampled pictures are blank. Check the data, or the setting ink.")
    size = round(max(size, SMALLEST_SIZE), 1)
    for pixels in sample:
        require_room(pixels.shape, size)
    channels = 3 if _has_colours(plain_pages(), size) else 1
    logger.info(
        "The ink is %s, %s, and the larger objects fill %g pixels. The settings ink and "
        "object_size override this.",
        *(config.ink, "of several colours" if channels == 3 else "of one colour", size),
    )
    shape = config.image_shape or (config.max_side, config.max_side, channels)
    return replace(config, object_size=size, image_shape=shape, ground="scene", deslant=False)


def _has_colours(pages: Iterable[Page], size: float) -> bool:
    hues = [np.ones((1, 3))]
    for page in pages:
        ink = page.ink(size / 14, 3)
        hues.append(ink[ink.max(2) > 0.9])
    every = np.concatenate(hues)
    return bool(np.quantile(np.abs(every - np.median(every, 0)).max(1), 0.98) > _OTHER_HUE)
