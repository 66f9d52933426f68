"""Writes the API reference, from the docstrings of the public packages, as HTML pages."""

import argparse
from importlib import import_module
from pathlib import Path

import pdoc

PUBLIC = (
    *("errors", "training", "tasks", "runs", "serving", "data", "photos", "distributions"),
    *(
        "layers",
        "ops",
        "figure",
        "models.scae",
        "models.photo_sorter",
        "models.gcae",
        "models.ccae",
    ),
    *("models.transforming_ae", "models.fae_gan", "models.mlcr"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets index.html")
    folder = parser.parse_args().folder
    names = ["tf_caps", *(f"tf_caps.{name}" for name in PUBLIC)]
    for module in map(import_module, names):  # pdoc does not see what is imported on first use
        vars(module).update({name: getattr(module, name) for name in module.__all__})
    pdoc.render.configure(docformat="google", show_source=False, search=False)
    pdoc.pdoc(*names, output_directory=folder)
    print(f"Wrote {folder / 'index.html'}.")


if __name__ == "__main__":
    main()
