"""Time the fused renderer and whole training steps against their plain versions."""

import argparse
import json
import sys
from dataclasses import asdict
from pkgutil import resolve_name

from tqdm import tqdm

from tf_caps.benchmark import SECTIONS
from tf_caps.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to see that it works")


def run(arguments: argparse.Namespace) -> None:
    import tensorflow as tf

    from tf_caps.benchmark.machine import describe_machine

    names = list(dict.fromkeys(arguments.sections or SECTIONS))
    for name in names:
        if name not in SECTIONS:
            raise UsageError(f"There is no section {name!r}. Choose from: {', '.join(SECTIONS)}.")

    machine, tables = describe_machine(), {}
    if not arguments.json:
        print("; ".join(f"{key}: {value or 'none'}" for key, value in machine.items()))
    for name in tqdm(names, unit="section", leave=False, disable=None):
        with tf.device("/CPU:0"):  # a GPU returns before its work is done
            tables[name] = resolve_name(SECTIONS[name])(arguments.small)
        if not arguments.json:
            tqdm.write("\n" + tables[name].markdown(), sys.stdout)
    if arguments.json:
        sections = {name: asdict(table) for name, table in tables.items()}
        print(json.dumps({"machine": machine, "sections": sections}, indent=2))
