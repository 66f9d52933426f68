"""Runs experiments/commands/photograph_digits.py."""

from _experiments import run

if __name__ == "__main__":
    run("photograph_digits")
