#!/usr/bin/env python3
"""Runs the tests. TGDB names the binary, build/tgdb by default.

TGDB_TEST_CACHE names a folder in which compiled kernels outlive the run.
tests/runner/directives.py describes what a test file may say.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runner.discover import ROOT, find_tests
from runner.execute import Outcome, run_test
from runner.machine import Machine


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the tests whose name contains one of these")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("-v", "--verbose", action="store_true", help="name every test")
    parser.add_argument(
        "--brief", action="store_true", help="runs graphs after the last pass, not after each"
    )
    return parser.parse_args()


def report(outcomes: list[Outcome]) -> int:
    reasons = Counter(outcome.detail for outcome in outcomes if outcome.status == "skipped")
    for reason, count in sorted(reasons.items()):
        print(f"skipped {count}: {reason}")
    counts = Counter(outcome.status for outcome in outcomes)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


def main() -> int:
    arguments = parse_arguments()
    binary = Path(os.environ.get("TGDB", ROOT / "build/tgdb")).resolve()
    if not binary.is_file():
        sys.exit(f"{binary} does not exist: run make, or set TGDB")
    tests = find_tests(arguments.filters, arguments.brief)
    if not tests:
        sys.exit("no test has such a name")
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="tgdb-tests-") as scratch:
        machine = Machine(binary, Path(scratch))
        with ThreadPoolExecutor(arguments.jobs) as pool:
            for outcome in pool.map(lambda test: run_test(test, machine), tests):
                outcomes.append(outcome)
                if outcome.status == "failed":
                    print(f"FAILED {outcome.name}\n{outcome.detail}\n", flush=True)
                elif arguments.verbose:
                    print(f"{outcome.status:8}{outcome.seconds:5.1f} s  {outcome.name}", flush=True)
    return report(outcomes)


if __name__ == "__main__":
    sys.exit(main())
