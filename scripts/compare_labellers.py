"""Trains MLCR's ablation and baselines for the same time each, over seeds, and prints a table."""

import argparse
import os
from dataclasses import replace
from typing import Any

# As the commands do. oneDNN rounds in its own way, so it is part of a result.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
from tables import timed

from tf_caps.errors import UsageError
from tf_caps.models import get_family

ROWS: dict[str, dict[str, Any]] = {
    "supervised": {"method": "supervised"},
    "two_view": {"method": "two_view"},
    "multi_view": {"coregularization_weight": 0.0, "gcn_share": 0.0},
    "coregularized": {"gcn_share": 0.0},
    "mlcr": {},
    "mean_teacher": {"method": "mean_teacher"},
    "co_training": {"method": "co_training"},
    "mlct": {"method": "mlct"},
}


def compare(options: argparse.Namespace) -> str:
    family = get_family("mlcr")
    base = replace(family.presets[options.preset], data=options.data, labelled=options.labelled)
    data = family.load_data(base)
    base = family.resolve(base, data)
    rows = []
    for name in options.rows:
        configs = (replace(base, seed=seed, **ROWS[name]) for seed in options.seeds)
        runs = [timed.measured(family, config, data, options)[0] for config in configs]
        steps, minutes, f1, accuracy = (
            np.mean([run[key] for run in runs]) for key in ("steps", "minutes", "f1", "accuracy")
        )
        each = ", ".join(f"{run['f1']:.3f}" for run in runs)
        rows.append([name, f"{steps:,.0f}", f"{minutes:.1f}", f"{f1:.3f}", each, f"{accuracy:.3f}"])
    for answer in ("always_absent", "always_present"):
        trivial = (f"{runs[0][f'{answer}_{key}']:.3f}" for key in ("f1", "accuracy"))
        rows.append([answer, "", "", next(trivial), "", next(trivial)])
    return timed.markdown(["", "steps", "minutes", "f1", "f1 of each seed", "accuracy"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    timed.add_arguments(parser, list(ROWS), "runs/labellers")
    parser.add_argument("--preset", choices=get_family("mlcr").presets, default="few_labels")
    parser.add_argument("--labelled", type=int, default=500, help="faces that keep their labels")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    try:
        print(compare(parser.parse_args()))
    except UsageError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
