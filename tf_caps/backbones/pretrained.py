"""Reads the arrays of a pretrained network from a file or from Hugging Face, without PyTorch."""

from pathlib import Path

import numpy as np
import requests

from tf_caps.errors import UsageError

#: What these networks expect to be taken from, and divided into, RGB pixels in [0, 1].
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

_FILE = "model.safetensors"
_CONNECT_SECONDS = 5


def read_weights(source: str) -> dict[str, np.ndarray]:
    """The arrays of a .safetensors file, of a folder's, or of a model on Hugging Face."""
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = Path(source).expanduser()
        file = path / _FILE if path.is_dir() else path if path.exists() else _download(source)
    except ImportError as error:
        raise UsageError(
            f"Pretrained weights need {error.name}. Run: pip install 'tf-caps[pretrained]'"
        ) from None
    try:
        return load_file(file)
    except (OSError, SafetensorError, TypeError) as error:
        raise UsageError(
            f"Cannot read {file} ({error}). Give a folder with the network's {_FILE}."
        ) from None


def _download(name: str) -> Path:
    import huggingface_hub as hub

    try:
        if isinstance(kept := hub.try_to_load_from_cache(name, _FILE), str):
            return Path(kept)
        if not hub.constants.HF_HUB_OFFLINE:  # the hub itself would retry for half a minute
            requests.head(hub.hf_hub_url(name, _FILE), timeout=_CONNECT_SECONDS)
        return Path(hub.hf_hub_download(name, _FILE))
    except Exception as error:  # the hub and its HTTP client each raise their own kinds
        raise UsageError(
            f"{name} is not a folder, and could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check the network and the name, or set pretrained to a "
            f"folder that holds {_FILE}."
        ) from None
