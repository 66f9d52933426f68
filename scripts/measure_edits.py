"""Runs experiments/commands/measure_edits.py."""

from _experiments import run

if __name__ == "__main__":
    run("measure_edits")
