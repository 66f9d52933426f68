"""What the editor learns from the labelled faces before its first step."""

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.curriculum import examples
from tf_caps.models.fae_gan.photographic.generator import PhotographicGenerator
from tf_caps.models.fae_gan.photographic.masks import mask_of, surroundings
from tf_caps.models.fae_gan.photographic.survey import survey

_STUDIED = 48  # faces with each colour, from which its thing and its tones are learned
_REACHED = 0.98  # of the faces, whose thing its region holds at each pixel
_AT_ONCE = 16


def study(generator: PhotographicGenerator, faces: Faces, config: PhotographicConfig) -> None:
    """Fills the `generator`'s atlas, finder and palette."""
    found = survey(faces, config.label_names, config.drawn)
    if found.is_retouched.any():
        faces = faces.subset(examples(faces.labels, found.is_retouched, _STUDIED))
        scores = generator.finder.study(faces.images, found.tone, found.is_retouched)
        images = 2 * faces.images.read(np.arange(len(faces))) - 1
        for each in np.flatnonzero(found.is_retouched).tolist():
            parts = tf.data.Dataset.from_tensor_slices((images, scores[..., each, None]))
            mask = tf.concat([mask_of(*part) for part in parts.batch(_AT_ONCE)], 0)
            generator.palette.study(each, images, mask, faces.labels[:, each])
            reached = np.quantile(surroundings(mask), _REACHED, 0)[..., 0]
            found.regions[:, each] = np.maximum(reached, reached[:, ::-1])
    generator.atlas.adopt(found)
