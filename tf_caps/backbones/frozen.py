"""A pretrained network that describes pictures and never learns."""

import hashlib
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from tf_caps.backbones import dinov2
from tf_caps.backbones.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, read_weights
from tf_caps.backbones.resnet import BLOCKS, ResNet
from tf_caps.backbones.timm_weights import assign_timm_weights
from tf_caps.layers.composite import Composite

Backbone = Literal["dinov2-small", "resnet18", "resnet34"]

#: Where each one's weights lie on Hugging Face.
SOURCES = {
    "dinov2-small": "facebook/dinov2-small",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet34": "timm/resnet34.a1_in1k",
}


class FrozenBackbone(Composite):
    """RGB images [B,side,side,3] in [0, 1] to features [B,1+cells*cells,width].

    The first row describes the whole picture. The others describe the cells of a grid over it.
    With `midway`, as many rows follow from the middle of the network, which keeps finer detail.
    """

    #: The transformer's block that counts as its middle.
    middle_block = dinov2.DEPTH // 2 - 1

    def __init__(
        self, kind: Backbone, side: int, cells: int, midway: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.kind, self.side, self.cells, self.midway = kind, side, cells, midway
        self.network: Any
        if kind == "dinov2-small":
            self.network, width = dinov2.DinoV2(side, name="network"), dinov2.WIDTH
        else:
            self.network, width = ResNet(int(kind.removeprefix("resnet")), name="network"), 512
            self.network.build((None, None, None, 3))
        self.feature_shape = ((1 + midway) * (1 + cells**2), width)
        # Names the pretrained weights, so that features of other weights are never taken for ours.
        self.digest = self.add_weight((16,), "zeros", name="digest")
        self.trainable = False

    @property
    def is_loaded(self) -> bool:
        return bool(self.digest.numpy().any())

    @property
    def identity(self) -> bytes:
        """Equal for two backbones that give the same features."""
        layout = f"{self.side} {self.cells}{' midway' * self.midway}"
        return f"{self.kind} {layout} {self.digest.numpy()}".encode()

    def load(self, source: str | None = None, key: str = "pretrained") -> None:
        """Takes the weights of a file, a folder or a model on Hugging Face, unless it has some."""
        if self.is_loaded:
            return
        arrays, digest = read_weights(source or SOURCES[self.kind], key), hashlib.sha256()
        if isinstance(self.network, ResNet):
            assign_timm_weights(self.network, arrays)
        else:
            self.network.assign(arrays)
        for name in sorted(arrays):
            digest.update(arrays[name].tobytes())
        self.digest.assign(np.array(list(digest.digest()[:16]), "float32"))

    def call(self, images: tf.Tensor) -> tf.Tensor:
        images = (images - tf.constant(IMAGENET_MEAN)) / tf.constant(IMAGENET_DEVIATION)
        stages = self._stages(images)[: 1 + self.midway]
        return tf.concat([self._pooled(tokens) for tokens in stages], 1)

    def _stages(self, images: tf.Tensor) -> list[tf.Tensor]:
        """At the end and midway: [B,1+P,width], the whole picture and then each patch."""
        if isinstance(self.network, dinov2.DinoV2):
            tokens = self.network.tokens(images)
            return [self.network.finished(tokens[depth]) for depth in (-1, self.middle_block)]
        maps, stages = self.network.maps(images), []
        for each in (maps[-1], maps[-1 - BLOCKS[self.network.depth][-1]]):
            patches = tf.reshape(each, [-1, each.shape[1] ** 2, each.shape[3]])
            tokens = tf.concat([tf.reduce_mean(patches, 1, keepdims=True), patches], 1)
            stages.append(tf.tile(tokens, [1, 1, self.feature_shape[1] // each.shape[3]]))
        return stages

    def _pooled(self, tokens: tf.Tensor) -> tf.Tensor:
        pooling = _pooling(round((tokens.shape[1] - 1) ** 0.5), self.cells)
        return tf.concat([tokens[:, :1], tf.einsum("cp,bpw->bcw", pooling, tokens[:, 1:])], 1)


def _pooling(grid: int, cells: int) -> np.ndarray:
    """[cells*cells,grid*grid]: the share of each cell's area that each patch covers."""
    along = np.repeat(np.eye(grid, dtype="float32"), cells, 0).reshape(cells, grid, grid).mean(1)
    return np.kron(along, along)
