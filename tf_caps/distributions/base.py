"""What the mixtures share: a table of parameters drives their conversion, shapes and checks."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from tf_caps.errors import UsageError

tfb, tfd = tfp.bijectors, tfp.distributions

TensorLike = Any
Axes = tuple[str | int, ...]
Method = TypeVar("Method", bound=Callable[..., Any])


class Parameter(NamedTuple):
    """The trailing axes of a parameter, each a name or a fixed size, and the values it takes."""

    axes: Axes
    domain: Literal["real", "positive", "unit"] = "real"


_BIJECTORS = {"real": tfb.Identity, "positive": tfb.Softplus, "unit": tfb.Sigmoid}


class GaussianMixture(tfp.distributions.AutoCompositeTensorDistribution):
    """Base of mixtures of isotropic Gaussians. A subclass lists its tensors in `_TENSORS`."""

    _TENSORS: ClassVar[Mapping[str, Parameter]] = {}

    def __init__(self, **parameters: Any) -> None:
        given = {n: _unwrap(parameters[n]) for n in self._TENSORS if parameters[n] is not None}
        dtype = _common_dtype(given)
        for name, value in given.items():
            # Variables stay variables, so that each method reads them afresh, under its tape.
            is_deferred = isinstance(value, tf.Variable | tfp.util.DeferredTensor)
            parameters[name] = value if is_deferred else tf.convert_to_tensor(value, dtype)
        for name in self._TENSORS:
            setattr(self, f"_{name}", parameters[name])
        self._axis_sizes()
        super().__init__(
            dtype=dtype,
            reparameterization_type=tfd.NOT_REPARAMETERIZED,
            validate_args=parameters["validate_args"],
            allow_nan_stats=parameters["allow_nan_stats"],
            parameters=parameters,
            name=parameters["name"],
        )

    @classmethod
    def _tensor_properties(cls) -> dict[str, Any]:
        """For `_parameter_properties`, which TFP wants each class with a constructor to define."""
        return {
            name: tfp.util.ParameterProperties(
                event_ndims=len(axes),
                shape_fn=_shape_is_not_implied,
                default_constraining_bijector_fn=_BIJECTORS[domain],
            )
            for name, (axes, domain) in cls._TENSORS.items()
        }

    def _default_event_space_bijector(self) -> tfp.bijectors.Bijector:
        return tfb.Identity(validate_args=self.validate_args)

    def _parameter_control_dependencies(self, is_init: bool) -> list[tf.Operation]:
        if not self.validate_args:
            return []
        checks = []
        for name, value in self._given().items():
            # Constants are checked once, variables whenever they are used.
            if is_init == isinstance(value, tf.Tensor):
                checks += _assert_in_domain(name, value, self._TENSORS[name].domain)
        return checks

    def _given(self) -> dict[str, TensorLike]:
        values = {name: getattr(self, f"_{name}") for name in self._TENSORS}
        return {name: value for name, value in values.items() if value is not None}

    def _axis_sizes(self, **observed: tuple[tf.Tensor, Axes]) -> dict[str, int]:
        """The known sizes of the named axes. Raises if parameters and `observed` disagree."""
        own = {name: (value, self._TENSORS[name].axes) for name, value in self._given().items()}
        return _match_shapes(own | observed)

    def _observe(self, **observed: tuple[TensorLike, Axes]) -> list[tf.Tensor]:
        """Converts values, given with their trailing axes, and checks them against our shapes."""
        tensors = {
            name: (tf.convert_to_tensor(value, self.dtype), axes)
            for name, (value, axes) in observed.items()
        }
        self._axis_sizes(**tensors)
        return [tensor for tensor, _ in tensors.values()]


def distribution_method(method: Method) -> Method:
    """Runs a method as TFP runs its own: named, validated if asked, and left alone by AutoGraph."""

    @functools.wraps(method)
    def scoped(self: GaussianMixture, *args: Any, **kwargs: Any) -> Any:
        with self._name_and_control_scope(method.__name__):
            return method(self, *args, **kwargs)

    return tf.autograph.experimental.do_not_convert(scoped)


def stored(name: str) -> Any:
    """A read-only attribute for the constructor argument `name`."""
    return property(operator.attrgetter(f"_{name}"), doc=f"The `{name}` given to the constructor.")


def _assert_in_domain(name: str, value: TensorLike, domain: str) -> list[tf.Operation]:
    value = tf.convert_to_tensor(value)
    if domain == "unit":
        holds, wanted = (value >= 0) & (value <= 1), "in [0, 1]"
    elif domain == "positive":
        holds, wanted = value > 0, "positive"
    else:
        holds, wanted = tf.math.is_finite(value), "finite"
    return [tf.debugging.Assert(tf.reduce_all(holds), [f"`{name}` must be {wanted}."])]


def _shape_is_not_implied(sample_shape: Any) -> tf.Tensor:
    raise NotImplementedError("The shape of a sample does not give the number of components.")


def _unwrap(value: TensorLike) -> TensorLike:
    # To TensorFlow a Keras variable is a plain object: it would be read once and get no gradient.
    return value.value if isinstance(value, keras.Variable) else value


def _common_dtype(values: Mapping[str, TensorLike]) -> tf.DType:
    """The type of the tensors among `values`; failing that of the first float array, or float32."""
    typed = {
        name: value.dtype
        for name, value in values.items()
        if isinstance(getattr(value, "dtype", None), tf.DType)
    }
    arrays = [v.dtype for v in values.values() if isinstance(v, np.ndarray) and v.dtype.kind == "f"]
    dtypes = set(typed.values()) or {tf.as_dtype(arrays[0] if arrays else tf.float32)}
    if len(dtypes) > 1 or not dtypes <= {tf.float32, tf.float64}:
        found = ", ".join(f"`{name}` is {dtype.name}" for name, dtype in typed.items())
        raise UsageError(
            "Parameters must be all float32 or all float64, but "
            f"{found or f'the arrays are {arrays[0]}'}. Cast them."
        )
    return dtypes.pop()


def _match_shapes(values: Mapping[str, tuple[TensorLike, Axes]]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    sources: dict[str, str] = {}
    batches: dict[str, tf.TensorShape] = {}
    for name, (value, axes) in values.items():
        shape = value.shape
        if shape.rank is None:
            continue
        described = f"`{name}` has shape {shape.as_list()}"
        wanted = f"[{', '.join(['...', *map(str, axes)])}]"
        if shape.rank < len(axes):
            raise UsageError(f"{described}, but must be {wanted}.")
        batch_rank = shape.rank - len(axes)
        for axis, size in zip(axes, shape[batch_rank:], strict=True):
            if size is None:
                continue
            if isinstance(axis, int):
                if size != axis:
                    raise UsageError(f"{described}, but must be {wanted}.")
            elif sizes.setdefault(axis, size) != size:
                raise UsageError(
                    f"{described}, but must be {wanted} with {axis} = {sizes[axis]}, "
                    f"since {sources[axis]}."
                )
            else:
                sources.setdefault(axis, described)
        batch = shape[:batch_rank]
        for other, other_batch in batches.items():
            pairs = zip(batch.as_list()[::-1], other_batch.as_list()[::-1], strict=False)
            if any(len({*pair} - {1, None}) > 1 for pair in pairs):
                raise UsageError(
                    f"Leading dimensions must broadcast, but {described}, read as {wanted}, "
                    f"and {other}."
                )
        batches[described] = batch
    return sizes
