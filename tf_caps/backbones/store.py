"""Keeps a backbone's features on disk, so that each picture goes through the network once."""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterator

import diskcache
import numpy as np
import tensorflow as tf

from tf_caps.backbones.frozen import FrozenBackbone
from tf_caps.cache import cache_folder

logger = logging.getLogger(__name__)

_FOLDER = "features"
_MOST_BYTES = 8 * 2**30  # beyond this, the oldest features make room
_BATCH = 16


class FeatureStore:
    """Finds features by the pixels that they describe, whatever their file is called."""

    def __init__(self, backbone: FrozenBackbone) -> None:
        self._backbone, side = backbone, backbone.side
        signature = [tf.TensorSpec([None, side, side, 3])]
        self._describe = tf.function(backbone.call, input_signature=signature, autograph=False)
        self.feature_shape = backbone.feature_shape
        self._kept: diskcache.Cache | None = None
        with self._at_no_risk():
            self._kept = diskcache.Cache(cache_folder() / _FOLDER, size_limit=_MOST_BYTES)

    def features(self, images: np.ndarray) -> np.ndarray:
        """float16 [n,*feature_shape] of uint8 `images` [n,side,side,3]."""
        identity = self._backbone.identity
        keys = [hashlib.sha256(identity + image.tobytes()).hexdigest() for image in images]
        features = np.empty((len(keys), *self.feature_shape), "float16")
        missing = [row for row, key in enumerate(keys) if not self._fetch(key, features[row])]
        for start in range(0, len(missing), _BATCH):
            rows = missing[start : start + _BATCH]
            features[rows] = self._describe(images[rows] / np.float32(255)).numpy()
        with self._at_no_risk():
            if self._kept is not None:
                for row in missing:
                    self._kept[keys[row]] = features[row].tobytes()
        return features

    def _fetch(self, key: str, into: np.ndarray) -> bool:
        with self._at_no_risk():
            if self._kept is not None and len(found := self._kept.get(key, b"")) == into.nbytes:
                into[:] = np.frombuffer(found, into.dtype).reshape(into.shape)
                return True
        return False

    @contextlib.contextmanager
    def _at_no_risk(self) -> Iterator[None]:
        """A damaged cache or a full disk costs time, and no more."""
        try:
            yield
        except (sqlite3.Error, OSError, diskcache.Timeout) as error:
            logger.warning("Features are not kept, since their cache cannot be used (%s).", error)
            self._kept = None
