#!/usr/bin/env python3
"""Runs the tests with lit, and counts them. docs/testing.md explains both."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("TGDB_TEST_TOOLS") or CACHE / "tgdb/test-tools").resolve()
LIT = "import sys; sys.path.insert(0, sys.argv.pop(1)); from lit.main import main; main()"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the tests whose path contains one of these")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("-v", "--verbose", action="store_true", help="name and time every test")
    parser.add_argument("--brief", action="store_true", help="run graphs after the last pass only")
    parser.add_argument("--quick", action="store_true", help="--brief, and skip the slow tests")
    parser.add_argument("--require", default="", metavar="A,B", help="stop without these features")
    return parser.parse_args()


def run_lit(arguments, results):
    words = "|".join(re.escape(word.removeprefix("tests/")) for word in arguments.words)
    flags = [f"--workers={arguments.jobs}", f"--filter= :: .*({words})", f"--output={results}"]
    flags += ["--test-output=failed", "--no-progress-bar"]
    flags += ["--time-tests"] if arguments.verbose else ["--print-result-after=failed"]
    flags += ["--param=brief=1"] if arguments.brief or arguments.quick else []
    flags += [f"--param=require={arguments.require}"]
    command = [sys.executable, "-c", LIT, TOOLS, *flags, TESTS]
    environment = os.environ | {"TGDB_TEST_TOOLS": str(TOOLS)}
    environment["TGDB_TEST_QUICK"] = "1" if arguments.quick else ""
    return subprocess.run(command, env=environment, check=False).returncode


def print_counts(tests):
    skipped = Counter(test["output"] for test in tests if test["code"] == "UNSUPPORTED")
    for reason, count in sorted(skipped.items()):
        print(f"skipped {count}: requires {reason.rpartition(': ')[2]}")
    passes, skips = sum(test["code"] == "PASS" for test in tests), sum(skipped.values())
    print(f"{passes} passed, {len(tests) - passes - skips} failed, {skips} skipped")
    return passes + skips == len(tests)


def main():
    arguments = parse_arguments()
    if not (TOOLS / "lit").is_dir():
        sys.exit(f"lit is not in {TOOLS}: run scripts/setup --tests")
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        status = run_lit(arguments, results)
        is_clean = results.exists() and print_counts(json.loads(results.read_text())["tests"])
    return status or int(not is_clean)


if __name__ == "__main__":
    sys.exit(main())
