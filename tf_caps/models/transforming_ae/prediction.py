"""`predict`: one motion applied to a user's images."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from tf_caps.errors import UsageError
from tf_caps.models.family import PredictRequest
from tf_caps.models.transforming_ae.model import TransformingAutoencoder, squared_errors

logger = logging.getLogger(__name__)

_LARGEST = 10_000


@dataclass(frozen=True)
class Motion:
    """Degrees anticlockwise, and then the model's pixels to the right and down."""

    dx: float = 0.0
    dy: float = 0.0
    angle: float = 0.0

    def __post_init__(self) -> None:
        for key, value in asdict(self).items():
            if abs(value) > _LARGEST:
                raise UsageError(f"{key} is {value:g}, but it must be within ±{_LARGEST:,}.")


def predict(model: TransformingAutoencoder, request: PredictRequest) -> Iterator[pd.DataFrame]:
    """Writes each output as a PNG file in a folder beside the table, and yields the rows."""
    motion = _checked(model, Motion(**request.settings))
    folder = request.output.with_name(f"{request.output.stem}-images")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The pictures go in {folder}, which is a file. Give another --output.")
    for row, name in enumerate((name for part in request.parts for name in part.names), 1):
        request.writer.check(folder / _file_name(row, name))
    done = 0
    for names, images in request.image_batches(model.config.shape):
        transforms = model.variant.repeated(len(images), **motion)
        outputs = {
            k: v.numpy() for k, v in model({"images": images, "transforms": transforms}).items()
        }
        files = [folder / _file_name(row, name) for row, name in enumerate(names, start=done + 1)]
        for file, image in zip(files, outputs["output"], strict=True):
            request.save(_picture(1 - image if request.invert else image), file)
        done += len(names)
        errors = squared_errors(outputs["output"], model.variant.apply(images, transforms))
        results = [f"{folder.name}/{file.name}" for file in files]
        table = {"file": names, "output": results, "squared_error": errors.numpy()}
        yield pd.DataFrame(table | _capsule_columns(model, outputs))
    logger.info("Wrote the pictures to %s.", folder)


def _checked(model: TransformingAutoencoder, motion: Motion) -> dict[str, float]:
    limits = model.variant.limits
    values = asdict(motion) | {"angle": math.remainder(motion.angle, 360)}
    for key, value in values.items():
        if value and key not in limits:
            raise UsageError(
                f"A model of variant {model.config.variant} cannot apply {key}. "
                f"Set {' or '.join(limits)}, or train another variant."
            )
        if abs(value) > limits.get(key, 0):
            logger.warning(
                "%s is %g, beyond the ±%g of training: expect poor pictures.",
                *(key, value, limits[key]),
            )
    return values


def _file_name(row: int, name: str) -> str:
    # The row keeps inputs of one name apart, and the cut keeps within any file system's limit.
    stem = re.sub(r"[^\w-]+", "_", Path(name).stem)[:40]
    return f"{row:05d}-{stem}.png"


def _picture(image: np.ndarray) -> Image.Image:
    levels = np.rint(image * 255).astype(np.uint8)
    return Image.fromarray(levels[..., 0] if levels.shape[-1] == 1 else levels)


def _capsule_columns(model: TransformingAutoencoder, outputs: dict[str, Any]) -> dict[str, Any]:
    names = list(model.variant.pose_names)
    blocks = [outputs["presence"][..., None], outputs["poses"], outputs["moved_poses"]]
    names = ["presence", *names, *(f"moved_{name}" for name in names)]
    if model.variant.has_centers:
        blocks, names = [*blocks, outputs["centers"]], [*names, "center_x", "center_y"]
    values = np.concatenate(blocks, -1).T
    return {
        f"{name}_{capsule}": column
        for name, columns in zip(names, values, strict=True)
        for capsule, column in enumerate(columns)
    }
