"""An image, given templates and their poses."""

import functools
from typing import Any, ClassVar

import tensorflow as tf

from tf_caps.distributions.base import (
    GaussianMixture,
    Parameter,
    TensorLike,
    distribution_method,
    stored,
    tfd,
)
from tf_caps.distributions.components import Components
from tf_caps.errors import UsageError
from tf_caps.ops.backend import Backend
from tf_caps.ops.likelihood import template_log_likelihood
from tf_caps.ops.parts import Parts, checked_image_size
from tf_caps.ops.reference import mixture_components
from tf_caps.ops.render import render_templates

_SHAREABLE = ("templates", "alpha_logits", "opacity")


class TemplateMixture(GaussianMixture):
    """An image whose every pixel is drawn from one of M warped templates, or from the background.

    Each channel of each pixel is an independent mixture of M+1 Gaussians, and the event shape is
    [H,W,C]. This is the part decoder's output in Stacked Capsule Autoencoders (Kosiorek et al.,
    2019). A part's weight at a pixel is proportional to its presence times

    - exp(warped `alpha_logits`), as in the authors' code; or
    - the warped `opacity`, as in their paper; or, with neither,
    - exp(its mean / `temperature`).

    Arguments are final values: no sigmoid or softplus is applied. Leading dimensions broadcast,
    and templates shared by the whole batch are never copied.

    Args:
        templates: [..., M,h,w,C].
        alpha_logits: [..., M,h,w], or None.
        poses: [..., M,2,3], affine maps from template to canvas, both of which span [-1, 1].
        presence: [..., M], in [0, 1].
        image_size: (H, W).
        colors: [..., M,C], multiplying the templates.
        background: [...], the mean of the background component.
        background_logit: [...], its log weight. Unused in the temperature variant.
        scale: [...], the standard deviation of every component.
        temperature: [...]. Used only in the temperature variant.
        backend: "fused", "reference", or "auto" for the fused op wherever it works.
        opacity: [..., M,h,w], in [0, 1]. Needs `alpha_logits=None`.
    """

    _TENSORS: ClassVar = {
        "templates": Parameter(("M", "h", "w", "C")),
        "alpha_logits": Parameter(("M", "h", "w")),
        "opacity": Parameter(("M", "h", "w"), "unit"),
        "poses": Parameter(("M", 2, 3)),
        "presence": Parameter(("M",), "unit"),
        "colors": Parameter(("M", "C")),
        "background": Parameter(()),
        "background_logit": Parameter(()),
        "scale": Parameter((), "positive"),
        "temperature": Parameter((), "positive"),
    }

    templates = stored("templates")
    alpha_logits = stored("alpha_logits")
    opacity = stored("opacity")
    poses = stored("poses")
    presence = stored("presence")
    image_size = stored("image_size")
    colors = stored("colors")
    background = stored("background")
    background_logit = stored("background_logit")
    scale = stored("scale")
    temperature = stored("temperature")
    backend = stored("backend")

    def __init__(
        self,
        templates: TensorLike,
        alpha_logits: TensorLike | None,
        poses: TensorLike,
        presence: TensorLike,
        image_size: tuple[int, int],
        colors: TensorLike | None = None,
        background: TensorLike = 0.0,
        background_logit: TensorLike = 0.0,
        scale: TensorLike = 1.0,
        temperature: TensorLike = 1.0,
        backend: Backend = "auto",
        opacity: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "TemplateMixture",
    ) -> None:
        if alpha_logits is not None and opacity is not None:
            raise UsageError("`alpha_logits` and `opacity` exclude each other. Set one to None.")
        self._image_size = checked_image_size(image_size)
        self._backend = backend
        super().__init__(
            templates=templates,
            alpha_logits=alpha_logits,
            poses=poses,
            presence=presence,
            image_size=self._image_size,
            colors=colors,
            background=background,
            background_logit=background_logit,
            scale=scale,
            temperature=temperature,
            backend=backend,
            opacity=opacity,
            validate_args=validate_args,
            allow_nan_stats=allow_nan_stats,
            name=name,
        )

    @distribution_method
    def components(self) -> tuple[tf.Tensor, tf.Tensor]:
        """The means [..., M+1,H,W,C] and logits of the components, background first.

        The logits are [..., M+1,H,W,1], or [..., M+1,H,W,C] in the temperature variant. Their
        softmax over the components gives the weights.
        """
        batch = _Batch(self._read())
        means, logits = self._draw(batch.parts())
        return batch.restore(means), batch.restore(logits)

    @distribution_method
    def reconstruction(self) -> tf.Tensor:
        """The image [..., H,W,C] that takes each pixel from its heaviest component."""
        batch = _Batch(self._read())
        means, logits = self._draw(batch.parts())
        heaviest = tf.argmax(logits, 1, tf.int32)
        chosen = tf.one_hot(heaviest, tf.shape(means)[1], axis=1, dtype=self.dtype)
        return batch.restore(tf.reduce_sum(means * chosen, 1))

    @distribution_method
    def posterior_marginal(self, image: TensorLike) -> tfd.Categorical:
        """Which component produced each value of `image`; batch shape [..., H,W,C].

        Class 0 is the background, and class m+1 is part m.
        """
        (image,) = self._observe(image=(image, self._image_axes()))
        return tfd.Categorical(logits=self._pixel_mixtures().log_joint(image[..., None]))

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return cls._tensor_properties()

    def _log_prob(self, image: tf.Tensor) -> tf.Tensor:
        (image,) = self._observe(image=(image, self._image_axes()))
        # The op reads the size of the canvas off the image, so an unknown one is checked late.
        image = tf.ensure_shape(image, _split(image.shape, 3)[0].concatenate(self.event_shape))
        batch = _Batch(self._read() | {"image": (image, 3)})
        return batch.restore(
            template_log_likelihood(batch.flatten("image"), batch.parts(), self.backend)
        )

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        return self._pixel_mixtures().sample(n, seed)[..., 0]

    def _mean(self) -> tf.Tensor:
        return self._pixel_mixtures().mean()[..., 0]

    def _variance(self) -> tf.Tensor:
        return self._pixel_mixtures().variance()[..., 0]

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([*self.image_size, self._axis_sizes().get("C")])

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.stack([*self.image_size, tf.shape(self.templates)[-1]])

    def _image_axes(self) -> tuple[int | str, ...]:
        return (*self.image_size, "C")

    def _read(self) -> dict[str, tuple[tf.Tensor, int]]:
        return {
            name: (tf.convert_to_tensor(value), len(self._TENSORS[name].axes))
            for name, value in self._given().items()
        }

    def _draw(self, parts: Parts) -> tuple[tf.Tensor, tf.Tensor]:
        render = functools.partial(render_templates, backend=self.backend)
        return mixture_components(parts, self.image_size, render)

    def _pixel_mixtures(self) -> Components:
        """One scalar mixture for each of [..., H,W,C]."""
        means, logits = (tf.einsum("...mhwc->...hwcm", values) for values in self.components())
        scales = tf.convert_to_tensor(self.scale)[..., None, None, None, None]
        return Components(logits, means[..., None], scales)


class _Batch:
    """Maps tensors with broadcasting leading dimensions to the op's one batch axis, and back."""

    def __init__(self, tensors: dict[str, tuple[tf.Tensor, int]]) -> None:
        """`tensors` holds each tensor with the number of its axes that are not batch axes."""
        self._tensors = tensors
        self._static_shape = functools.reduce(
            tf.broadcast_static_shape, [_split(x.shape, axes)[0] for x, axes in tensors.values()]
        )
        self._shape = (
            tf.constant(self._static_shape.as_list(), tf.int32)
            if self._static_shape.is_fully_defined()
            else functools.reduce(
                tf.broadcast_dynamic_shape,
                [tf.shape(x)[: -axes or None] for x, axes in tensors.values()],
            )
        )

    def flatten(self, name: str) -> tf.Tensor:
        value, axes = self._tensors[name]
        batch, event = _split(value.shape, axes)
        event_shape = _trailing_shape(value, axes)
        if name in _SHAREABLE and batch.num_elements() == 1:
            size = 1
        else:
            size = self._static_shape.num_elements()
            if size is None or batch != self._static_shape:
                value = tf.broadcast_to(value, tf.concat([self._shape, event_shape], 0))
        value = tf.reshape(value, tf.concat([[-1], event_shape], 0))
        return tf.ensure_shape(value, tf.TensorShape([size]).concatenate(event))

    def parts(self) -> Parts:
        flat = {name: self.flatten(name) for name in Parts._fields if name in self._tensors}
        if "colors" not in flat:
            flat["colors"] = tf.ones_like(
                flat["presence"][..., None] * flat["templates"][:, :, 0, 0]
            )
        return Parts(**{"alpha_logits": None, "opacity": None} | flat)

    def restore(self, value: tf.Tensor) -> tf.Tensor:
        restored = tf.reshape(value, tf.concat([self._shape, tf.shape(value)[1:]], 0))
        return tf.ensure_shape(restored, self._static_shape.concatenate(value.shape[1:]))


def _split(shape: tf.TensorShape, axes: int) -> tuple[tf.TensorShape, tf.TensorShape]:
    if shape.rank is None:
        return shape, tf.TensorShape([None] * axes)
    return shape[: shape.rank - axes], shape[shape.rank - axes :]


def _trailing_shape(value: tf.Tensor, axes: int) -> tf.Tensor:
    return tf.shape(value)[tf.rank(value) - axes :]
