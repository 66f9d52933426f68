"""Runs experiments/commands/compare_labellers.py."""

from _experiments import run

if __name__ == "__main__":
    run("compare_labellers")
