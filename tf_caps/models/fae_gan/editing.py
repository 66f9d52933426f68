"""Edits of users' photos."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from tf_caps.data.tables import labels
from tf_caps.errors import UsageError
from tf_caps.models.fae_gan.attributes import KEEP, clashes
from tf_caps.models.fae_gan.doubts import doubt
from tf_caps.models.fae_gan.game import Decoded
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.models.family import EditedPicture, EditRequest
from tf_caps.photos import read_photos

logger = logging.getLogger(__name__)

_STRIP_SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_STRIP_SIDE = 512


def edit_photos(model: FaceEditor, request: EditRequest) -> Iterator[EditedPicture]:
    """Each photo with the wished levels, and then its strip if one is asked for."""
    names, size = model.config.label_names, model.config.image_size
    wishes = as_wishes(request.levels, names)
    for column in np.flatnonzero(wishes != KEEP):
        if reason := doubt(request.scores, names[column], wishes[column]):
            logger.warning("This run draws %s=%g badly: %s.", names[column], wishes[column], reason)
    shares = _STRIP_SHARES if request.strip else (1.0,)
    frames: list[Image.Image | None] = [None] * len(shares)
    for photo in read_photos(
        request.photos,
        size,
        request.aligned,
        request.skip_unreadable,
        request.all_faces,
        model.config.reading,
    ):
        face = photo.face[None]
        source = model.present(face, model.probabilities(face), wishes).numpy()
        for column in np.flatnonzero(source[0] == wishes):
            logger.warning(
                "%s seems to have %s=%g already, so that is not changed.",
                photo.name,
                names[column],
                wishes[column],
            )
        change = model.game.aim(source, wishes[None]).numpy() - source
        features = model.encode(face)
        unedited, *edits = (
            model.decode(features, source, source + share * change) for share in (0.0, *shares)
        )
        edited = [
            photo.with_face(each.images[0], unedited.images[0], onto, _flow_of(each))
            for each, onto in zip(edits, frames, strict=True)
        ]
        frames = [*edited] if photo.faces_to_come else [None] * len(shares)
        if not photo.faces_to_come:
            yield EditedPicture(photo.name, "edited", edited[-1].copy())
            if request.strip:
                yield EditedPicture(photo.name, "strip", _side_by_side(edited))


def as_wishes(levels: Mapping[str, float], names: Sequence[str]) -> np.ndarray:
    """float32 [C]: the level that is asked of each attribute, or `KEEP`."""
    if not levels:
        raise UsageError(f"Name a change, such as --set {names[0]}=1. It knows {', '.join(names)}.")
    try:
        columns = labels.choose(names, list(levels), "The model")
    except UsageError as error:
        raise UsageError(f"{error}\nIt knows {', '.join(names)}.") from None
    wishes = np.full(len(names), KEEP, np.float32)
    for column, (name, level) in zip(columns, levels.items(), strict=True):
        if not 0 <= level <= 1:
            raise UsageError(f"{name} is {level:g}, but a level must be from 0 to 1.")
        wishes[column] = level
    if len(pairs := np.argwhere(clashes(wishes, names))):
        first, second = (names[column] for column in pairs[0])
        raise UsageError(
            f"{first} and {second} exclude each other. Their levels may add up to at most 1."
        )
    return wishes


def _flow_of(edit: Decoded) -> np.ndarray | None:
    return None if edit.flow is None else edit.flow[0].numpy()


def _side_by_side(frames: Sequence[Image.Image]) -> Image.Image:
    small = []
    for frame in frames:
        frame.thumbnail((_STRIP_SIDE, _STRIP_SIDE))
        small.append(np.asarray(frame))
    strip = Image.fromarray(np.hstack(small))
    strip.info = frame.info  # the colour profile
    return strip
