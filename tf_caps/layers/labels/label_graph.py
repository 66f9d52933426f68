"""How labels depend on each other, and a graph network over their classifiers."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

__all__ = ["ClassifierGraph", "dependency_matrix"]


def conditional_presence(labels: np.ndarray, given: int) -> np.ndarray:
    """[C,C]: P(label i is present | label j is `given`), or NaN if that never occurs.

    Of `labels` [n,C] (1, 0, or -1 for unknown), only rows in which both are known count.
    """
    condition = (labels == given).astype(np.float64)
    with np.errstate(invalid="ignore"):
        return ((labels == 1).T @ condition) / ((labels >= 0).T @ condition)


def dependency_matrix(labels: np.ndarray) -> np.ndarray:
    """[C,C]: |P(i present | j present) - P(i present | j absent)|, from `labels` [n,C].

    It is 1 on the diagonal, and 0 under independence or if a condition never occurs.
    """
    gaps = conditional_presence(labels, 1) - conditional_presence(labels, 0)
    matrix = np.nan_to_num(np.abs(gaps)).astype(np.float32)
    np.fill_diagonal(matrix, 1)
    return matrix


@keras.saving.register_keras_serializable("tf_caps")
class ClassifierGraph(keras.Layer):
    """Refines classifiers W [...,C,D] to N LeakyReLU(N W H0) H1, given a dependency matrix A.

    Args:
        normalize: N is D^-1/2 A^T D^-1/2, with the row sums of A in D. Otherwise N is A.
        residual: adds W to the result and starts H1 at zero, so that it begins as the identity.
    """

    def __init__(self, normalize: bool = True, residual: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.normalize = normalize
        self.residual = residual

    def build(self, classifiers_shape: tuple[int, ...]) -> None:
        size = classifiers_shape[-1]
        first, second = (keras.initializers.RandomUniform(-(size**-0.5), size**-0.5) for _ in "12")
        self.first = self.add_weight((size, size), first, name="first")
        self.second = self.add_weight(
            (size, size), "zeros" if self.residual else second, name="second"
        )

    def call(self, classifiers: tf.Tensor, dependency: tf.Tensor) -> tf.Tensor:
        mixing = dependency
        if self.normalize:
            scale = tf.math.rsqrt(tf.reduce_sum(dependency, axis=1))
            mixing = scale[:, None] * tf.transpose(dependency) * scale
        hidden = tf.nn.leaky_relu(mixing @ classifiers @ self.first, alpha=0.2)
        refined = mixing @ hidden @ self.second
        return classifiers + refined if self.residual else refined

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"normalize": self.normalize, "residual": self.residual}
