"""The small vision transformer of DINOv2 (Oquab et al., 2024), for inference only."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.layers.composite import Composite

PATCH, WIDTH, DEPTH = 14, 384, 12

_HEADS = 6
_FOR_TRAINING = "embeddings.mask_token"


class _Affine(Composite):
    """A dense layer, after standardising each token if `normalize`."""

    def __init__(self, inputs: int, outputs: int, normalize: bool, name: str) -> None:
        super().__init__(name=name)
        self.normalize = normalize
        self.kernel = self.add_weight((inputs, outputs), "zeros", name="kernel")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        tokens = standardized(tokens) if self.normalize else tokens
        return tf.nn.bias_add(tf.matmul(tokens, self.kernel), self.bias)

    def assign(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self.kernel.assign(kernel)
        self.bias.assign(bias)


class _Block(Composite):
    """The gains of its two norms and two layer scales are folded into its dense layers."""

    def __init__(self) -> None:
        super().__init__(name="block")
        self.spread = _Affine(WIDTH, 3 * WIDTH, True, "spread")
        self.gather = _Affine(WIDTH, WIDTH, False, "gather")
        self.expand = _Affine(WIDTH, 4 * WIDTH, True, "expand")
        self.shrink = _Affine(4 * WIDTH, WIDTH, False, "shrink")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        """[B,T,WIDTH] to the same."""
        rows, count, size = tf.reshape(tokens, [-1, WIDTH]), tokens.shape[1], WIDTH // _HEADS
        heads = tf.reshape(self.spread(rows), [-1, count, 3, _HEADS, size])
        query, key, value = tf.unstack(tf.transpose(heads, [2, 0, 3, 1, 4]))
        mixed = tf.nn.softmax(tf.matmul(query / size**0.5, key, transpose_b=True)) @ value
        rows += self.gather(tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, WIDTH]))
        rows += self.shrink(tf.nn.gelu(self.expand(rows)))
        return tf.reshape(rows, [-1, count, WIDTH])

    def assign(self, take: Callable[[str], np.ndarray], prefix: str) -> None:
        def dense(*names: str) -> list[np.ndarray]:
            parts = ([take(f"{prefix}{n}.{part}") for n in names] for part in ("weight", "bias"))
            return [np.concatenate(each).T for each in parts]

        heads = (f"attention.attention.{name}" for name in ("query", "key", "value"))
        for layer, norm, (kernel, bias) in (
            (self.spread, "norm1", dense(*heads)),
            (self.expand, "norm2", dense("mlp.fc1")),
        ):
            gain, shift = dense(norm)
            layer.assign(gain[:, None] * kernel, shift @ kernel + bias)
        for layer, scale, name in (
            (self.gather, "layer_scale1", "attention.output.dense"),
            (self.shrink, "layer_scale2", "mlp.fc2"),
        ):
            gain = take(f"{prefix}{scale}.lambda1")
            layer.assign(*(each * gain for each in dense(name)))


class DinoV2(Composite):
    """Normalised images [B,side,side,3] to tokens [B,1+P,384]: the class token, then the patches.

    `side` is a multiple of 14, and `depth` counts the blocks. Weights are zero until `assign`.
    """

    def __init__(self, side: int, depth: int = DEPTH, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grid = side // PATCH
        self.embed = _Affine(3 * PATCH**2, WIDTH, False, "embed")
        self.places = self.add_weight((1 + self.grid**2, WIDTH), "zeros", name="places")
        self.blocks = [_Block() for _ in range(depth)]
        self.last = self.add_weight((2, WIDTH), "zeros", name="last")

    def call(self, images: tf.Tensor) -> tf.Tensor:
        return self.finished(self.tokens(images)[-1])

    def tokens(self, images: tf.Tensor) -> list[tf.Tensor]:
        """The output [B,1+P,384] of every block."""
        grid = self.grid
        cells = tf.transpose(tf.reshape(images, [-1, PATCH, grid, PATCH * 3]), [0, 2, 1, 3])
        patches = self.embed(tf.reshape(cells, [-1, 3 * PATCH**2]))
        patches = tf.pad(tf.reshape(patches, [-1, grid**2, WIDTH]), [(0, 0), (1, 0), (0, 0)])
        found = [patches + self.places]
        for block in self.blocks:
            found.append(block(found[-1]))
        return found[1:]

    def finished(self, tokens: tf.Tensor) -> tf.Tensor:
        """Applies the last layer norm."""
        return standardized(tokens) * self.last[0] + self.last[1]

    def assign(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Takes the arrays of facebook/dinov2-small, and refuses any that it has no place for."""
        spare = _FOR_TRAINING, *(f"encoder.layer.{n}." for n in range(len(self.blocks), DEPTH))
        unused = {name: array for name, array in arrays.items() if not name.startswith(spare)}
        take = unused.pop
        try:
            projection = "embeddings.patch_embeddings.projection"
            kernel = take(f"{projection}.weight").transpose(2, 3, 1, 0).reshape(-1, WIDTH)
            self.embed.assign(kernel, take(f"{projection}.bias"))
            first, rest = np.split(take("embeddings.position_embeddings")[0], [1])
            square = rest.reshape(1, round(len(rest) ** 0.5), -1, WIDTH)
            # Without antialiasing, a small grid gives clearly worse features.
            fitted = keras.ops.image.resize(square, (self.grid,) * 2, "bicubic", antialias=True)
            first = first + take("embeddings.cls_token")[0]
            self.places.assign(np.concatenate([first, np.reshape(fitted, (-1, WIDTH))]))
            for depth, block in enumerate(self.blocks):
                block.assign(take, f"encoder.layer.{depth}.")
            self.last.assign(np.stack([take("layernorm.weight"), take("layernorm.bias")]))
            if unused:
                raise ValueError(f"it has no place for {min(unused)}")
        except (KeyError, ValueError) as error:
            raise UsageError(
                f"The pretrained weights are not those of facebook/dinov2-small: {error!r:.100}. "
                "Give that model or, where backbone is a setting, set it to their network."
            ) from None


def standardized(tokens: tf.Tensor) -> tf.Tensor:
    mean, variance = tf.nn.moments(tokens, [-1], keepdims=True)
    return (tokens - mean) * tf.math.rsqrt(variance + 1e-6)
