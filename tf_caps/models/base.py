"""The Keras model that every family's model extends."""

from dataclasses import asdict
from typing import Any, ClassVar, Generic, Self, TypeVar

import keras
import tensorflow as tf

from tf_caps.models.config import Config
from tf_caps.weights import keras_file

ConfigT = TypeVar("ConfigT", bound=Config)
Tensors = dict[str, tf.Tensor]
Terms = Tensors  # scalars, by the names of a loss's terms


class ConfiguredModel(keras.Model, Generic[ConfigT]):
    """A model that is defined by a config and brings its own loss and optimiser.

    Subclasses give `default_optimizer` and `loss_terms`, or `update` if one step is more than one
    gradient of one loss.
    """

    config_type: ClassVar[type[Any]]

    def __init__(self, config: ConfigT, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        self._term_means = {name: keras.metrics.Mean(name=name) for name in self.term_names()}

    def term_names(self) -> tuple[str, ...]:
        """The keys of `loss_terms`, "loss" among them."""
        raise NotImplementedError

    def loss_terms(self, batch: Any, training: bool) -> Terms:
        """Unweighted scalar terms on this replica's batch, and "loss", their weighted sum."""
        raise NotImplementedError

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        """The optimiser that the config describes."""
        raise NotImplementedError

    def compile(self, optimizer: Any = None, jit_compile: Any = False, **kwargs: Any) -> None:
        """As in Keras, but no loss is needed and the optimiser defaults to the config's.

        XLA is off unless asked for, since it would rule out the fused op.
        """
        optimizer = optimizer or self.default_optimizer()
        super().compile(optimizer=optimizer, jit_compile=jit_compile, **kwargs)
        if self.built and not self.optimizer.built:
            # Keras skips the state of an unbuilt optimiser when it restores.
            self.optimizer.build(self.trainable_weights)

    def get_compile_config(self) -> dict[str, Any]:
        # Keras compiles a reloaded model only if a class with its own `compile` has both methods.
        return super().get_compile_config()

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def all_optimizers(self) -> list[keras.optimizers.Optimizer]:
        """Every optimiser that `update` uses, built by `compile`. Checkpoints hold their state."""
        return [self.optimizer]

    def update(self, batch: Any) -> Terms:
        """Takes one optimiser step and returns this replica's loss terms."""
        with tf.GradientTape() as tape:
            terms = self.loss_terms(batch, training=True)
            # Optimisers add up the replicas' gradients.
            share = terms["loss"] / tf.distribute.get_strategy().num_replicas_in_sync
        weights = self.trainable_weights
        # A term that the config switches off leaves some weights without a gradient.
        pairs = zip(tape.gradient(share, weights), weights, strict=True)
        self.optimizer.apply_gradients([pair for pair in pairs if pair[0] is not None])
        return terms

    def prepared(self, batch: Any) -> Any:
        """Does to a batch of `fit` what the family's `load_data` does to the data of a training."""
        return batch

    def train_step(self, data: Any) -> Terms:
        return self._running_means(self.update(self.prepared(_without_labels(data))))

    def test_step(self, data: Any) -> Terms:
        batch = self.prepared(_without_labels(data))
        return self._running_means(self.loss_terms(batch, training=False))

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return list(self._term_means.values())

    def _running_means(self, terms: Terms) -> Terms:
        return {name: self._term_means[name](value) for name, value in terms.items()}

    def save_own_variables(self, store: Any) -> None:
        keras_file.save(self, self.all_optimizers() if self.compiled else [], store)

    def load_own_variables(self, store: Any) -> None:
        keras_file.load(self, self.all_optimizers() if self.compiled else [], store)

    def __dir__(self) -> list[str]:
        # Keras would go on to save every layer and optimiser that dir() lists, by its class.
        def is_saved_by_name(value: Any) -> bool:
            if isinstance(value, list | tuple | dict):
                items = value.values() if isinstance(value, dict) else value
                return any(map(is_saved_by_name, items))
            return isinstance(value, keras.Layer | keras.Optimizer)

        hidden = {"layers", *(key for key, value in vars(self).items() if is_saved_by_name(value))}
        return [key for key in super().__dir__() if key not in hidden]

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "config": asdict(self.config)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        settings = keras.saving.deserialize_keras_object(config["config"])
        settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
        return cls(cls.config_type(**settings), name=config["name"])


def _without_labels(data: Any) -> Any:
    return keras.utils.unpack_x_y_sample_weight(data)[0]
