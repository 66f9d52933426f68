"""Reads the arrays of a pretrained network from a file or from Hugging Face, without PyTorch."""

from pathlib import Path

import numpy as np

from tf_caps.errors import UsageError

#: What these networks expect to be taken from, and divided into, RGB pixels in [0, 1].
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

_FILE = "model.safetensors"
# The commits of the default models, so that a new upload changes no result.
_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet34.a1_in1k": "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
}


def read_weights(source: str, key: str = "pretrained") -> dict[str, np.ndarray]:
    """The arrays of a .safetensors file, of a folder's, or of a model on Hugging Face.

    `key` is the setting that names the `source`.
    """
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = Path(source).expanduser()
        file = path / _FILE if path.is_dir() else path if path.exists() else _download(source, key)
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


def _download(name: str, key: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, _FILE, revision=_REVISIONS.get(name)))
    except Exception as error:  # the hub and its HTTP client each raise their own kinds
        cause = " ".join(str(error.__cause__ or error).split())[:200].rstrip(".")
        raise UsageError(
            f"{name} is not a folder, and could not be fetched from Hugging Face ({cause}). Check "
            f"the network and the name, or set {key} to a folder that holds {_FILE}."
        ) from None
