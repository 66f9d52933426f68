"""The package's modules, and the parsers of its scripts."""

import argparse
import pkgutil
import runpy
import sys
from functools import cache
from pathlib import Path
from unittest import mock

import tf_caps

SCRIPTS = Path(tf_caps.__file__).parents[1] / "scripts"


def module_names():
    found = pkgutil.walk_packages(tf_caps.__path__, "tf_caps.")
    return ["tf_caps", *(each.name for each in found)]


class _Parsing(BaseException):
    pass


@cache
def parser_of(script):
    """What scripts/SCRIPT.py parses its command line with."""

    def stop(parser, *_):
        raise _Parsing(parser)

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", stop),
        mock.patch.object(sys, "path", [str(SCRIPTS), *sys.path]),
        mock.patch.dict("os.environ"),
    ):
        try:
            runpy.run_path(str(SCRIPTS / f"{script}.py"), run_name="__main__")
        except _Parsing as found:
            (parser,) = found.args
    verbs = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    return verbs[0].choices[script] if verbs else parser
