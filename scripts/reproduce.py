"""Runs experiments/commands/reproduce.py."""

from _experiments import run

if __name__ == "__main__":
    run("reproduce")
