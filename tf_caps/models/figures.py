"""What the families share that can look at one figure on a plain ground."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from tf_caps.data import ImageData
from tf_caps.data.images.figures import Deslant, Ground, load_figures
from tf_caps.figure import Framing
from tf_caps.models.config import ImageConfig
from tf_caps.models.family import ImageFamily, ModelT


@dataclass(frozen=True, kw_only=True)
class FigureConfig(ImageConfig):
    """docs/pictures.md explains both keys. A training decides each that is `auto`."""

    left_to_data: ClassVar[tuple[tuple[str, object], ...]] = (
        ("ground", "auto"),
        ("deslant", "auto"),
    )
    reinterpreting: ClassVar[tuple[str, ...]] = ("ground", "deslant")

    ground: Ground = "auto"
    deslant: Deslant = "auto"

    @property
    def framing(self) -> Framing | None:
        """How a figure is cut from its picture, unless pictures are left alone."""
        return Framing(self.shape, bool(self.deslant)) if self.ground == "plain" else None


FigureConfigT = TypeVar("FigureConfigT", bound=FigureConfig)


class FigureFamily(ImageFamily[FigureConfigT, ModelT]):
    """Its splits hold what the model sees: the isolated figures, if the ground is plain."""

    def load_data(self, config: FigureConfigT, skip_unreadable: bool = False) -> ImageData:
        return load_figures(
            config.data,
            config.ground,
            config.deslant,
            config.image_shape,
            config.max_side,
            skip_unreadable,
            config.reading,
        )

    def resolve(self, config: FigureConfigT, data: ImageData) -> FigureConfigT:
        ground: Ground = "plain" if data.train.is_framed else "scene"
        deslant = data.is_upright if config.deslant == "auto" else config.deslant
        return replace(super().resolve(config, data), ground=ground, deslant=deslant)
