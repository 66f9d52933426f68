"""The second phase, in which a graph network rewrites both views' classifiers."""

from dataclasses import replace
from typing import Any

import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.labels.label_graph import ClassifierGraph
from tf_caps.models.mlcr.config import BothPhases


class Refinement(Composite):
    """Passes classifiers [V,C,D] through until `start`, and then refines its own copy of them.

    The phase is a weight. So it is saved with the model, and one trace serves both phases.

    Attributes:
        first_step: the number of steps after which it should start.
        phase: the config with the length and the rate of this phase.
    """

    def __init__(self, config: BothPhases, shape: tuple[int, ...], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.first_step = config.steps - config.gcn_steps
        self.phase = replace(config, steps=config.gcn_steps, learning_rate=config.gcn_learning_rate)
        self.graph = ClassifierGraph(config.normalize_dependency, config.gcn_residual, name="graph")
        self.graph.build(shape)
        self.stored = self.add_weight(shape, "zeros", trainable=False, name="stored")
        self.is_on = self.add_weight((), "zeros", trainable=False, name="is_on")

    def start(self, classifiers: tf.Tensor) -> None:
        self.stored.assign(classifiers)
        self.is_on.assign(1.0)

    def call(self, classifiers: tf.Tensor, dependency: tf.Tensor) -> tf.Tensor:
        refined = self.graph(tf.convert_to_tensor(self.stored), dependency)
        return self.is_on * refined + (1 - self.is_on) * classifiers
