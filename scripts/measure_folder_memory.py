"""Runs experiments/commands/measure_folder_memory.py."""

from _experiments import run

if __name__ == "__main__":
    run("measure_folder_memory")
