"""Trains MLCR's ablation and baselines for the same time each, over seeds, and prints a table."""

import argparse

import numpy as np

from experiments.runner import Runner, add_timed_arguments
from experiments.table import Row, markdown
from experiments.tables.mlcr import ROWS
from tf_caps.models import get_family

_SCORES = ("f1", "accuracy", "average_precision")


def compare(options: argparse.Namespace) -> str:
    runner, rows = Runner.timed(options), []
    for name in options.rows:
        given = {"labelled": options.labelled, "threshold": options.threshold}
        seeds = (ROWS[name] | given | {"seed": n} for n in options.seeds)
        runs = [runner.row("mlcr", Row(name, options.preset, options.data, s))[0] for s in seeds]
        steps, minutes, *scores = (
            np.mean([run[key] for run in runs]) for key in ("steps", "minutes", *_SCORES)
        )
        each = ", ".join(f"{run['f1']:.3f}" for run in runs)
        rows.append([name, f"{steps:,.0f}", f"{minutes:.1f}", *map("{:.3f}".format, scores), each])
    for answer in ("always_absent", "always_present"):
        trivial = (f"{runs[0][f'{answer}_{key}']:.3f}" for key in _SCORES[:2])
        rows.append([answer, "", "", *trivial, "", ""])
    return markdown(["", "steps", "minutes", *_SCORES, "f1 of each seed"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_timed_arguments(parser, ROWS, "runs/labellers")
    parser.add_argument("--preset", choices=get_family("mlcr").presets, default="pretrained")
    parser.add_argument("--labelled", type=int, default=500, help="faces that keep their labels")
    parser.add_argument("--threshold", type=float, help="default: one is chosen for each label")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    print(compare(parser.parse_args()))
