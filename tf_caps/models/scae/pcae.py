"""The part capsule autoencoder: SCAE's first stage, which can be trained alone."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, TypeVar

import keras
import tensorflow as tf

from tf_caps.data import Split
from tf_caps.data.images.figures import Cut
from tf_caps.data.images.pictures import Conversion, Stretch
from tf_caps.errors import UsageError
from tf_caps.figure.frame import placed_in, widened
from tf_caps.layers import PartEncoder, TemplateDecoder
from tf_caps.layers.augmentation.views import RandomView, canvas_offsets, place
from tf_caps.layers.capsules.edges import sobel_target
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.inference import Arrays, ImageFunction, in_batches
from tf_caps.models.scae.config import PcaeConfig

PcaeConfigT = TypeVar("PcaeConfigT", bound=PcaeConfig)

# Parts that start spread out also start opaque only in their middle, by this many logits.
_ALPHA_BUMP = 4.0


@keras.saving.register_keras_serializable("tf_caps")
class PartAutoencoder(ConfiguredModel[PcaeConfigT]):
    """Explains images [B,H,W,C] in [0, 1] as M posed templates.

    It draws on a canvas. With a plain ground, images may have any size, and the canvas shows the
    figure that is cut from each. Otherwise it shows the image, centred if there is a margin.

    Calling it returns "part_poses" [B,M,2,3], from each template to the canvas; "frame" [B,2,3],
    from the canvas to the image; their product "image_poses" [B,M,2,3]; "part_presence" [B,M];
    "reconstruction" (the size of the canvas) and "log_likelihood" [B].
    """

    config_type: ClassVar[type[Any]] = PcaeConfig
    model_name = "pcae"

    def __init__(self, config: PcaeConfigT, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        config.require(len(self.term_names()) > 1, "image_weight", "above 0 if no other term is")
        self.random_view = distortions(config, margin=config.canvas_margin, name="random_view")
        self.part_encoder = PartEncoder(
            config.num_parts,
            num_features=config.special_features,
            encoder=config.encoder,
            pooling=config.pooling,
            noise=config.part_noise,
            similarity=config.similarity,
            spread=config.spread_parts,
            name="part_encoder",
        )
        self.part_decoder = TemplateDecoder(
            config.num_parts,
            config.canvas_shape,
            template_size=config.template_size,
            mixing=config.mixing,
            squashing=config.squashing,
            scale=config.pixel_scale,
            gain=config.template_gain,
            alpha_bump=_ALPHA_BUMP * config.spread_parts,
            predicted=config.predicted_templates,
            backdrop=config.learned_background,
            backend=config.backend,
            name="part_decoder",
        )

    def build(self, input_shape: Any = None) -> None:
        """Creates every weight. The config fixes their shapes, so `input_shape` is not read."""
        with tf.init_scope():
            self.build_from(self.part_encoder(tf.zeros((1, *self.config.canvas_shape))))

    @property
    def conversion(self) -> Conversion:
        """From a picture to what the model is shown."""
        return Cut(self.config.framing) if self.config.framing else Stretch(self.config.shape)

    @property
    def takes_bytes(self) -> bool:
        return self.config.framing is not None

    def build_from(self, parts: Tensors) -> None:
        """Creates the weights that come after the part encoder, whose output is `parts`."""
        self.part_decoder(parts)

    def call(self, images: tf.Tensor) -> Tensors:
        canvas, frame = self.see(images)
        return _located(self.interpret(self.parts_of(canvas), canvas), frame)

    def encode(self, images: tf.Tensor) -> Tensors:
        """What `call` returns, less the outputs that need the templates drawn."""
        canvas, frame = self.see(images)
        return _located(self.describe(self.parts_of(canvas), canvas), frame)

    def see(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The canvas that the model is shown for `images`, and its frame [B,2,3] in them."""
        self.check_inputs(images)
        if framing := self.config.framing:
            images, frame, _ = framing.isolate(images)
        else:
            images = tf.convert_to_tensor(images)
            frame = tf.tile(tf.eye(2, 3)[None], [tf.shape(images)[0], 1, 1])
        canvas = self.on_canvas(images)
        return canvas, widened(frame, images.shape[1:3], canvas.shape[1] - images.shape[1])

    def answer_batches(
        self, images: Split, names: Sequence[str] | None = None, invert: bool = False
    ) -> Iterator[Arrays]:
        """The outputs of these `names`, or all, for images that went through `conversion`."""

        def infer(views: tf.Tensor) -> Tensors:
            # A figure is cut the same from a picture and from its negative.
            canvas = self.on_canvas(1 - views if invert and not images.is_framed else views)
            parts = self.parts_of(canvas)
            outputs = self.interpret(parts, canvas)
            outputs |= {"embedding": parts["summary"], "image": views}
            return {name: outputs[name] for name in names or outputs}

        return in_batches(infer, images)

    def parts_of(self, canvas: tf.Tensor) -> Tensors:
        return self.part_encoder(canvas, training=False)

    def interpret(self, parts: Tensors, canvas: tf.Tensor) -> Tensors:
        """The outputs that do not depend on where `canvas` came from."""
        return self.describe(parts, canvas) | self.reconstruct(parts, canvas)

    def describe(self, parts: Tensors, canvas: tf.Tensor) -> Tensors:
        """The outputs that need nothing drawn, from those of the part encoder."""
        poses = tf.reshape(parts["poses"], [-1, self.config.num_parts, 2, 3])
        return {"part_poses": poses, "part_presence": parts["presence"]}

    def reconstruct(self, parts: Tensors, canvas: tf.Tensor) -> Tensors:
        drawing = self.part_decoder.distribution(parts)
        return {
            "reconstruction": drawing.reconstruction(),
            "log_likelihood": drawing.log_prob(self.target(canvas)),
        }

    def prepared(self, data: Any) -> Any:
        batch, framing = super().prepared(data), self.config.framing
        return tf.nest.map_structure(framing.view, batch) if framing else batch

    def on_canvas(self, images: tf.Tensor) -> tf.Tensor:
        """Centres images on the canvas, unless they are its size already."""
        images = tf.convert_to_tensor(images)
        if images.shape[1:] == self.config.canvas_shape:
            return images
        if images.shape[1:] != self.config.shape:
            raise UsageError(
                f"This model takes a batch of images of shape {self.config.shape}, "
                f"but the input has shape {images.shape}."
            )
        margin = self.config.canvas_margin
        sides = [margin // 2, margin - margin // 2]
        return tf.pad(images, [[0, 0], sides, sides, [0, 0]])

    def placed(self, function: ImageFunction) -> ImageFunction:
        """Calls `function` with images put anywhere on the canvas, as the paper's tests do.

        The place is a hash of the image, so it does not depend on the order or the batch.
        """
        margin = self.config.canvas_margin

        def anywhere(images: tf.Tensor) -> Tensors:
            if images.shape[1:] == self.config.canvas_shape:
                return function(images)
            digest = tf.cast(tf.fingerprint(images)[:, :2], tf.float32)
            return function(place(images, canvas_offsets((digest - 127.5) / 128, margin), margin))

        return anywhere

    def view(self, images: tf.Tensor, training: bool) -> tf.Tensor:
        return self.random_view(images) if training else self.on_canvas(images)

    def target(self, canvas: tf.Tensor) -> tf.Tensor:
        """What the templates should draw for `canvas`."""
        return sobel_target(canvas) if self.config.target == "sobel" else canvas

    def term_weights(self) -> dict[str, float]:
        return {"image": self.config.image_weight}

    def unweighted_terms(self, batch: Any, training: bool) -> Terms:
        canvas = self.view(batch, training)
        return {"image": self.image_term(self.part_encoder(canvas, training=training), canvas)}

    def image_term(self, parts: Tensors, canvas: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_mean(self.part_decoder.distribution(parts).log_prob(self.target(canvas)))


def distortions(config: PcaeConfig, **kwargs: Any) -> RandomView:
    """The changes that should not affect what an image is taken for."""
    keys = ("rotation", "zoom", "shear", "shift", "elastic", "flip", "contrast", "backend")
    return RandomView(**{key: getattr(config, key) for key in keys}, **kwargs)


def _located(outputs: Tensors, frame: tf.Tensor) -> Tensors:
    return outputs | {"frame": frame, "image_poses": placed_in(frame, outputs["part_poses"])}
