"""Parses a command line, runs its verb and turns errors into exit codes.

A verb is a module of this package that is named in `_VERBS`. Its docstring is its help. It has
`add_arguments(parser)` and `run(arguments)`, and imports TensorFlow only inside `run`, which
may return an exit code.
"""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

import tf_caps
from tf_caps.cli import doctor
from tf_caps.cli.terminal import import_tensorflow_quietly, showing_messages, write_utf_8
from tf_caps.errors import TrainingError, UsageError

_VERBS = (
    "train",
    "evaluate",
    "predict",
    "name",
    "review",
    "visualize",
    "edit",
    "export",
    "benchmark",
    "doctor",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit code."""
    return exit_code(lambda: _run(_parser().parse_args(argv)))


def exit_code(command: Callable[[], int | None]) -> int:
    """Returns 0, 1 if training had to stop, 2 for a user's mistake or 128 plus a signal."""
    try:
        return command() or 0
    except UsageError as error:
        return _fail(f"error: {error}", 2)
    except TrainingError as error:
        return _fail(f"error: {error}", 1)
    except BrokenPipeError:  # as when a table is piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MemoryError:
        return _fail("error: There is not enough memory. Give fewer or smaller inputs.", 1)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        cause = f"{error.strerror or error}{place}"
        return _fail(f"error: {cause}. Check the path, its permissions and the free space.", 2)
    except KeyboardInterrupt as error:
        number = getattr(error, "signal_number", signal.SIGINT) or signal.SIGTERM
        return _fail(str(error) or "Interrupted.", 128 + number)


def _run(arguments: argparse.Namespace) -> int | None:
    if arguments.verb is not doctor:  # it reports a TensorFlow that cannot be imported
        os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever the user's other projects need
        import_tensorflow_quietly()
    write_utf_8()
    with showing_messages():
        return arguments.verb.run(arguments)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See --help.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tf-caps", description=tf_caps.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=tf_caps.__version__)
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for name in _VERBS:
        verb = import_module(f"tf_caps.cli.{name}")
        summary = verb.__doc__
        options = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        options.set_defaults(verb=verb)
        verb.add_arguments(options)
    return parser


def _fail(message: str, code: int) -> int:
    print(message, file=sys.stderr)
    return code
