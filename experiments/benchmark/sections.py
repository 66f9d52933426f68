"""Runs the sections of the benchmark and prints their tables.

A section is a function that takes `small`, which asks for tiny sizes, and returns a `Table`.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict

import tensorflow as tf
from tqdm import tqdm

from experiments.benchmark import book, capsule_loop, explaining, renderer, scae_step, using
from experiments.benchmark.machine import describe_machine
from tf_caps.errors import UsageError

SECTIONS = {
    "likelihood": renderer.likelihood,
    "render": renderer.render,
    "poses": renderer.poses,
    "variants": renderer.variants,
    "scaling": renderer.scaling,
    "step": scae_step.measure,
    "gcae_step": scae_step.generative,
    "capsule_loop": capsule_loop.measure,
    "gcae": explaining.digits,
    "scenes": explaining.scenes,
    "book": book.synthetic_book,
    "start": using.start,
    "export": using.signatures,
}


def run(sections: Sequence[str], as_json: bool, small: bool) -> None:
    names = list(dict.fromkeys(sections or SECTIONS))
    for name in names:
        if name not in SECTIONS:
            raise UsageError(f"There is no section {name!r}. Choose from: {', '.join(SECTIONS)}.")

    machine, tables = describe_machine(), {}
    if not as_json:
        print("; ".join(f"{key}: {value or 'none'}" for key, value in machine.items()))
    for name in tqdm(names, unit="section", leave=False, disable=None):
        with tf.device("/CPU:0"):  # a GPU returns before its work is done
            tables[name] = SECTIONS[name](small)
        if not as_json:
            tqdm.write("\n" + tables[name].markdown(), sys.stdout)
    if as_json:
        measured = {name: asdict(table) for name, table in tables.items()}
        print(json.dumps({"machine": machine, "sections": measured}, indent=2))
