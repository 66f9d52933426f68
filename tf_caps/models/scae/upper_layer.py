"""`object_layers=2`, which the paper proposes: objects become the parts of a second layer."""

from dataclasses import replace
from typing import Any

import tensorflow as tf

from tf_caps.models.base import Tensors
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_layer import Level, ObjectLayer, Objects, allowance


class TwoObjectLayers(ObjectLayer):
    prefixes = ("", "upper_")

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        above = replace(
            config,
            num_parts=config.num_capsules,
            tokens="embedding",
            presence_source="capsules",
            fine_source="codes",
        )
        self.upper = ObjectLayer(above, name="upper")

    def build_from(self, parts: Tensors) -> None:
        super().build_from(parts)
        self.upper.build_from(self._as_parts(self.infer(parts, training=False)))

    def stack(self) -> list[ObjectLayer]:
        return [self, self.upper]

    def levels(self, parts: Tensors, training: bool = False) -> list[Level]:
        (lower,) = super().levels(parts, training)
        return [lower, *self.upper.levels(self._as_parts(lower.objects), training)]

    def _as_parts(self, objects: Objects) -> Tensors:
        return {
            "poses": self.decoder.poses(objects.states),
            "presence": objects.presence,
            "features": tf.transpose(objects.states, [1, 0, 2]),
            **allowance(objects.parts),
        }
