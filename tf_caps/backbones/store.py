"""Keeps a backbone's features on disk, so that each picture goes through the network once."""

import contextlib
import hashlib
import logging
import sqlite3

import numpy as np
import tensorflow as tf

from tf_caps.backbones.frozen import FrozenBackbone
from tf_caps.cache import cache_folder

logger = logging.getLogger(__name__)

FILE = "features.sqlite"

_BATCH = 16


class FeatureStore:
    """Finds features by the pixels that they describe, whatever their file is called."""

    def __init__(self, backbone: FrozenBackbone) -> None:
        self._backbone, side = backbone, backbone.side
        signature = [tf.TensorSpec([None, side, side, 3])]
        self._describe = tf.function(backbone.call, input_signature=signature, autograph=False)
        self._is_usable, self.feature_shape = True, backbone.feature_shape

    def features(self, images: np.ndarray) -> np.ndarray:
        """float16 [n,*feature_shape] of uint8 `images` [n,side,side,3]."""
        identity = self._backbone.identity
        keys = [hashlib.sha256(identity + image.tobytes()).digest() for image in images]
        found = dict(self._run("SELECT * FROM features WHERE key = ?", [(key,) for key in keys]))
        missing = [row for row, key in enumerate(keys) if key not in found]
        for start in range(0, len(missing), _BATCH):
            rows = missing[start : start + _BATCH]
            computed = self._describe(images[rows] / np.float32(255)).numpy().astype("float16")
            found |= {keys[row]: each.tobytes() for row, each in zip(rows, computed, strict=True)}
        new: list[tuple[bytes, ...]] = [(keys[row], found[keys[row]]) for row in missing]
        self._run("INSERT OR IGNORE INTO features VALUES (?, ?)", new)
        flat = np.frombuffer(b"".join(found[key] for key in keys), "float16")
        return flat.reshape(len(keys), *self.feature_shape)

    def _run(self, statement: str, rows: list[tuple[bytes, ...]]) -> list[tuple[bytes, bytes]]:
        """A damaged file or a full disk costs time, and no more."""
        if not (rows and self._is_usable):
            return []
        try:
            with contextlib.closing(sqlite3.connect(cache_folder() / FILE)) as table, table:
                table.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value)")
                return [found for row in rows for found in table.execute(statement, row)]
        except (sqlite3.Error, OSError) as error:
            logger.warning("Features are not kept, since %s cannot be used (%s).", FILE, error)
            self._is_usable = False
            return []
