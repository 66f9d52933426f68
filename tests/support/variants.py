"""Settings that between them make every weight that the stored runs lack."""

from functools import partial

import keras
import sonnet as snt

from tf_caps.layers import register_encoder
from tf_caps.layers.sonnet import SonnetLayer, register_module


class UsersEncoder(keras.layers.Layer):
    """Its attributes are in no order, and some share their names with layers of ours."""

    def __init__(self):
        super().__init__()
        self.head = keras.layers.Dense(3, name="head")
        self.encoder = keras.layers.Dense(3, name="encoder")
        self.more = [keras.layers.Dense(3), keras.layers.Dropout(0.1), keras.layers.Dense(3)]
        self.bridge = SonnetLayer("variant")

    def build(self, input_shape):
        self.call(keras.ops.zeros((1, *input_shape[1:])))

    def call(self, maps):
        for layer in (self.encoder, *self.more, self.bridge, self.head):
            maps = layer(maps)
        return maps


register_module("variant", partial(snt.nets.MLP, [3, 3]))
register_encoder("users", UsersEncoder)

_SCAE = "StackedCapsuleAutoencoder"

VARIANTS = {
    "scae-paper": (
        _SCAE,
        {"encoder": "paper", "pooling": "attention", "tokens": "template", "num_blocks": 2}
        | {"presence": "sigmoid", "presence_source": "capsules", "information_weight": 0.0}
        | {"optimizer": "rmsprop", "schedule": "constant", "pixel_scale": None, "num_codes": None}
        | {"capsule_layers": (8, 8), "predicted_templates": True, "learned_background": True},
    ),
    "scae-two-layers": (
        _SCAE,
        {"object_layers": 2, "encoder": "edges", "pooling": "mean", "presence_source": "encoder"},
    ),
    "scae-capsules": (
        _SCAE,
        {"presence_source": "capsules", "object_encoder": "mlp", "mixing": "temperature"}
        | {"encoder": "users"},
    ),
    "transforming-cnn": (
        "TransformingAutoencoder",
        {"compare_cnn": True, "cnn_width": 2, "cnn_classes": ("a", "b")},
    ),
    "ccae-points": ("ConstellationAutoencoder", {"decoder": "points"}),
    "ccae-agreement": ("ConstellationAutoencoder", {"encoder": "agreement"}),
    "stargan": ("FaceEditor", {"method": "stargan", "residual_blocks": 2}),
    "icgan": ("FaceEditor", {"method": "icgan", "noise_size": 4}),
    "fader": ("FaceEditor", {"method": "fader"}),
    "mean-teacher": ("FaceLabeller", {"method": "mean_teacher", "depth": 18}),
}
