"""Keeps every released import path working, for users' programs and their `.keras` files.

These are re-exports by table, since some lead to higher packages and must wait until asked for.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each package, where its modules went under their own names.
_MOVED = {
    "data": {
        "data.images": "catalog files loading mnist npz parts pictures sources",
        "data.faces": "celeba emotionet face_files image_names labelled_folder toy_faces",
        "data.tables": "label_table labels",
        "photos": "alignment face_finder pasting",
    },
    "layers": {
        "layers.augmentation": "crops views",
        "layers.capsules": "capsule_losses dense edges encoders object_decoder part_encoder poses "
        "set_transformer template_decoder",
        "layers.feature_maps": "attention_norm batch_norm convolution",
        "layers.labels": "label_graph label_losses",
        "backbones": "resnet timm_weights",
    },
    "training": {"runs": "files record run", "tasks": "editing"},
}
# For each released module, those that now hold its names.
_HOMES = {
    f"{package}.{module}": [f"{home}.{module}"]
    for package, homes in _MOVED.items()
    for home, modules in homes.items()
    for module in modules.split()
} | {
    "data.files": ["data.listing", "data.images.layout", "data.images.files"],
    "data.pictures": ["data.images.formats", "data.images.pictures"],
    "data.face_loading": ["data.faces.loading"],
    "data.faces": ["data.faces.labelled"],
    "data.photos": ["photos.reading", "photos"],
    "data.tables": ["data.tables.sheets"],
    "data.video_sets": ["data.faces.video_sets"],
    "training": ["runs", "tasks"],
    "training.results": ["tasks"],
    "training.settings": ["models.settings", "runs.settings"],
}


def forwarding(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has given up names or submodules."""

    def find(name: str) -> Any:
        if _homes(f"{module}.{name}"):
            return import_module(f"{module}.{name}")
        # Python asks for a submodule here before importing it, when its homes may be half made.
        if not name.startswith("_") and name in (found := _names(module)):
            return found[name]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def keep_old_paths() -> None:
    """Lets `import` find a moved module, once Python has found no file of that name."""
    sys.meta_path.append(_MovedModules())


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if _homes(fullname) else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_names(module.__name__))


def _homes(module: str) -> list[str]:
    package, _, rest = module.partition(".")
    return _HOMES.get(rest, []) if package == "tf_caps" else []


def _names(module: str) -> dict[str, Any]:
    homes = (vars(import_module(f"tf_caps.{home}")) for home in _homes(module))
    pairs = (pair for home in homes for pair in home.items())
    return {name: value for name, value in pairs if name == "__all__" or name[0] != "_"}
