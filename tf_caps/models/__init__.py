"""The registry of model families. Importing it does not import TensorFlow."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from tf_caps.errors import UsageError

if TYPE_CHECKING:
    from tf_caps.models.family import Family

__all__ = ["MODEL_NAMES", "get_family"]

_FAMILIES = {
    "scae": "tf_caps.models.scae.family:ScaeFamily",
    "pcae": "tf_caps.models.scae.family:PcaeFamily",
    "gcae": "tf_caps.models.gcae.family:GcaeFamily",
    "pages": "tf_caps.models.pages.family:PagesFamily",
    "transforming_ae": "tf_caps.models.transforming_ae.family:TransformingFamily",
    "ccae": "tf_caps.models.ccae.family:CcaeFamily",
    "fae_gan": "tf_caps.models.fae_gan.family:EditorFamily",
    "mlcr": "tf_caps.models.mlcr.family:MlcrFamily",
}

MODEL_NAMES = tuple(_FAMILIES)


def get_family(name: str) -> Family[Any, Any, Any]:
    """Returns the family that `--model=name` selects."""
    if name not in _FAMILIES:
        raise UsageError(f"There is no model {name!r}. Choose one of: {', '.join(_FAMILIES)}.")
    return resolve_name(_FAMILIES[name])()


def get_photo_sorter() -> Family[Any, Any, Any]:
    """Returns the family that `--model=scae` stands for with `--preset=photos` or a `backbone`."""
    return resolve_name("tf_caps.models.photo_sorter.family:PhotoSorterFamily")()
