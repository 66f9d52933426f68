"""Check this installation, and say what to do about each problem."""

import argparse
import textwrap

from tf_caps.cli.diagnosis import diagnose


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It builds the fused op if that is still to do. A problem gives exit code 1."


def run(arguments: argparse.Namespace) -> int:
    problems = 0
    for finding in diagnose():
        status = "ok" if not finding.fix else "note" if finding.is_optional else "PROBLEM"
        problems += status == "PROBLEM"
        print(f"{status:<8} {finding.topic:<23} {finding.state}", flush=True)
        if finding.fix:
            print(textwrap.indent(finding.fix, " " * 9))
    print(f"\n{problems or 'No'} problem{'s' * (problems != 1)} found.")
    return int(problems > 0)
