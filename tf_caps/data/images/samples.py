"""A picture's numbers as its file holds them, and what they look like."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from tf_caps.data.images import levels, pictures
from tf_caps.data.reading import Range


class Samples(NamedTuple):
    """`colours` [h,w,c] of any type, in one of Pillow's modes, and perhaps an `alpha` [h,w]."""

    colours: np.ndarray
    mode: str
    alpha: np.ndarray | None = None
    orientation: object = None  # as in EXIF
    is_white_at_zero: bool = False
    is_premultiplied: bool = False

    def picture(self, pixel_range: Range | None) -> Image.Image:
        """Upright, in mode L or RGB. `pixel_range` applies unless the samples are bytes."""
        if self.colours.dtype == np.uint8:
            pixel_range = (0, 255)
        elif not np.isfinite(self.colours).all():
            raise ValueError("it holds NaN or infinite values")
        pixel_range = pixel_range or (0, 2**16 - 1)
        colours = levels.to_bytes(self.colours, pixel_range)
        colours = ~colours if self.is_white_at_zero else colours
        picture = Image.frombytes(self.mode, colours.shape[1::-1], colours.tobytes())
        if self.alpha is not None:
            # Where the colours use only some of their bits, the alpha may use as many or all.
            opaque = max(pixel_range[1], float(self.alpha.max()))
            alpha = Image.fromarray(levels.to_bytes(self.alpha, (0, opaque)))
            bands = [*picture.convert("RGB").split(), alpha]
            picture = Image.merge("RGBa" if self.is_premultiplied else "RGBA", bands)
            picture = picture.convert("RGBA")
        return pictures.upright(pictures.plain(picture), self.orientation)
