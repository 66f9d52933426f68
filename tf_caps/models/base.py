"""The Keras model that every family's model extends."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import keras
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.layers.names import sublayers
from tf_caps.migrations import FORMAT_VERSION, upgraded
from tf_caps.models import building, inputs, keras_file
from tf_caps.models.config import Config, ReadingConfig
from tf_caps.models.descent import Learner, Stakes, Terms, descend, weighted_sum
from tf_caps.models.fit_data import FitData
from tf_caps.models.optimizers import OptimizerConfig, make_optimizer

ConfigT = TypeVar("ConfigT", bound=Config)
Tensors = dict[str, tf.Tensor]

_LOSS_OPTIONS = ("loss", "loss_weights", "metrics", "weighted_metrics")


class ConfiguredModel(keras.Model, Generic[ConfigT]):
    """A model that is defined by a config and brings its own loss and optimiser.

    Subclasses give `term_weights` and `unweighted_terms`, and `learners` if there are several
    optimisers.
    """

    config_type: ClassVar[type[Any]]
    #: Its `--model`, by which the settings in an older `.keras` file are upgraded.
    model_name: ClassVar[str] = ""
    #: From the names.csv of the run that the model was loaded from.
    cluster_names: Mapping[int, str] = MappingProxyType({})

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__init__ = building.guarded(cls.__init__)  # type: ignore[method-assign]

    def __init__(self, config: ConfigT, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        self._term_means = {name: keras.metrics.Mean(name=name) for name in self.term_names()}

    def __call__(self, given: Any = None, *args: Any, **kwargs: Any) -> Any:
        if given is None:
            return super().__call__(*args, **kwargs)
        self.check_inputs(given)
        if tf.executing_eagerly() and inputs.is_empty(given):
            return inputs.padded(super().__call__, given, *args, **kwargs)
        return super().__call__(given, *args, **kwargs)

    def attach(self, run: Path) -> None:
        """Reads whatever else of the model lies in the folder that it was loaded from."""

    def check_inputs(self, given: Any) -> None:
        """Refuses pixels on another scale than the model's. It adds nothing to a graph."""
        if isinstance(self.config, ReadingConfig):
            inputs.check_pixels(given, self.takes_bytes)

    @property
    def takes_bytes(self) -> bool:
        """Whether the model takes uint8 pixels as well as floats."""
        return False

    @classmethod
    def config_type_of(cls, settings: Mapping[str, Any]) -> type[Any]:
        """The type of config that stored `settings` belong to, if the class takes several."""
        return cls.config_type

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """As in Keras, between `before_fit` and `after_fit`. Weights for examples are refused."""
        given = self._checked(super().fit, x, *args, **kwargs)
        held_out = given.get("validation_data") is None and given.get("validation_split")
        data = FitData(x, given.get("y"), bool(given.get("steps_per_epoch")), held_out or 0.0)
        if own := self.before_fit(data):
            given["callbacks"] = [*own, *(given.get("callbacks") or ())]
        history = super().fit(**given | {"x": data.x})
        self.after_fit(data)
        return history

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        """Prepares the model for `fit`'s data. The callbacks that it gives join the user's."""
        return []

    def after_fit(self, x: FitData) -> None:
        """Fits what gradients do not, such as clusters, to `x.sample(limit)` of `fit`'s data."""

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        self._checked(super().evaluate, x, *args, **kwargs)
        return super().evaluate(x, *args, **kwargs)

    def _checked(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The arguments of Keras's `method` by name, unless a step would have to refuse them."""
        given = inspect.signature(method).bind(*args, **kwargs).arguments
        inputs.refuse_weights(given.get("sample_weight"), given.get("class_weight"))
        self.check_inputs(inputs.first_batch(given["x"]))
        if (held_out := given.get("validation_data")) is not None:
            self.check_inputs(inputs.first_batch(inputs.unweighted(held_out)))
        return given

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        self.check_inputs(inputs.first_batch(x))
        if inputs.is_empty(x):
            return tf.nest.map_structure(keras.ops.convert_to_numpy, self(x))
        return super().predict(x, *args, **kwargs)

    def term_weights(self) -> Stakes:
        """The weight of each term of the loss. One of 0 is neither computed nor reported."""
        raise NotImplementedError

    def unweighted_terms(self, batch: Any, training: bool) -> Terms:
        """The scalar terms on this replica's batch."""
        raise NotImplementedError

    def term_names(self) -> tuple[str, ...]:
        """The keys of `loss_terms`, "loss" among them."""
        return "loss", *(name for name, weight in self.term_weights().items() if weight)

    def current_weights(self, training: bool) -> Stakes:
        """`term_weights` at this step, for a loss that changes in the course of a training."""
        return self.term_weights()

    def loss_terms(self, batch: Any, training: bool) -> Terms:
        """The unweighted terms, and "loss", their weighted sum."""
        # A graph never runs the terms that are dropped here.
        every = self.unweighted_terms(batch, training)
        terms = {name: every[name] for name in self.term_names()[1:]}
        # Keras's own `losses` are those of regularisers, which a user's layers may have.
        loss = sum(self.losses, start=weighted_sum(terms, self.current_weights(training)))
        return {"loss": loss} | terms

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        """The optimiser that the config describes, by default as an `OptimizerConfig`."""
        return make_optimizer(cast(OptimizerConfig, self.config))

    def build_once(self) -> None:
        """Creates any weights that the constructor has not. The config fixes their shapes."""
        if not self.built:
            with building.within_memory():
                self.build()  # given None, Keras would trace an export for inputs of no known rank

    def compile(self, optimizer: Any = None, jit_compile: Any = False, **kwargs: Any) -> None:
        """As in Keras, but the loss is the model's own and the optimiser defaults to the config's.

        XLA is off unless asked for, since it takes the slower reference for the fused op.
        """
        is_a_loss = jit_compile not in (False, True, "auto")  # Keras takes one in second place
        if is_a_loss or any(kwargs.get(key) for key in _LOSS_OPTIONS):
            raise UsageError(
                "This model has a loss of its own, whose terms are its metrics and whose weights "
                f"are in its config. Call `compile` without any of: {', '.join(_LOSS_OPTIONS)}."
            )
        optimizer = keras.optimizers.get(optimizer or self.default_optimizer())
        if kwargs.get("auto_scale_loss", True):
            optimizer = self.loss_scaled(optimizer)
        super().compile(optimizer=optimizer, jit_compile=jit_compile, **kwargs)
        self.build_once()
        for learner in self.learners():
            # Keras skips the state of an unbuilt optimiser when it restores.
            if not learner.optimizer.built:
                learner.optimizer.build(learner.weights)
        # After `fit`, Keras overwrites all weights with the averages of this one optimiser.
        averages = getattr(optimizer, "inner_optimizer", optimizer).use_ema
        if averages and len(optimizer._trainable_variables) != len(self.trainable_weights):
            self.compiled = False
            raise UsageError("use_ema cannot average networks that have other optimisers. Drop it.")

    def loss_scaled(self, optimizer: keras.optimizers.Optimizer) -> keras.optimizers.Optimizer:
        """With a loss scale if any layer computes in float16, where small gradients vanish."""
        needs_scale = any(each.compute_dtype == "float16" for each in sublayers(self, True))
        if needs_scale and not isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
            return keras.optimizers.LossScaleOptimizer(optimizer)
        return optimizer

    def get_compile_config(self) -> dict[str, Any]:
        # Keras compiles a reloaded model only if a class with its own `compile` has both methods.
        return super().get_compile_config()

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def learners(self) -> list[Learner]:
        """Which optimiser of the compiled model moves which weights."""
        return [Learner(self.optimizer, [self])]

    def all_optimizers(self) -> list[keras.optimizers.Optimizer]:
        """Checkpoints hold their state."""
        return [learner.optimizer for learner in self.learners()]

    def update(self, batch: Any) -> Terms:
        """Takes one step and returns this replica's loss terms."""
        return descend(lambda: self.loss_terms(batch, training=True), self.learners())

    def prepared(self, data: Any) -> Any:
        """Turns a batch of `fit` into one of a training. By default, its labels are dropped."""
        return keras.utils.unpack_x_y_sample_weight(data)[0]

    def train_step(self, data: Any) -> Terms:
        return self._running_means(self.update, data)

    def test_step(self, data: Any) -> Terms:
        return self._running_means(lambda batch: self.loss_terms(batch, training=False), data)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return list(self._term_means.values())

    def _running_means(self, step: Callable[[Any], Terms], data: Any) -> Terms:
        """Over the examples so far, with the terms of one more `step`."""
        rows = tf.shape(tf.nest.flatten(inputs.unweighted(data))[0])[0]
        terms = step(self.prepared(data))
        return {name: self._term_means[name](value, rows) for name, value in terms.items()}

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
        settings = asdict(self.config.without_private_paths())
        return {"name": self.name, "config": settings, "format": FORMAT_VERSION}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        settings = keras.saving.deserialize_keras_object(config["config"])
        settings = upgraded(cls.model_name, settings, config.get("format", 2))
        return cls(cls.config_type_of(settings)(**settings), name=config["name"])
