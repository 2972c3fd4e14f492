"""Holds the tgdb on PATH to the results that a release saved.

A file of results lists cases, which run in order in a copy of that release's inputs/. A case has a
shell `command` and its `status`. It may have the `json` that it prints (see patterns.py), or texts
that it `shows`, in order. `or` holds another outcome, which better judging may give.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from patterns import losses, pattern_of


def case_losses(case, done):
    yield from losses(done.returncode, case["status"], "status")
    stdout, position = done.stdout, 0
    for text in case.get("shows", []):
        position = stdout.find(text, position)
        if position < 0:
            yield f"{text!r} is not shown"
            break
        position += len(text)
    if "json" in case:
        try:
            yield from losses(json.loads(stdout), case["json"])
        except json.JSONDecodeError:
            yield "the output is not JSON"


def record(case, done):
    case["status"] = done.returncode
    if "--json" in case["command"] and "json" not in case:
        case["json"] = pattern_of(json.loads(done.stdout))


def run_cases(path, cases):
    release = next(folder for folder in path.resolve().parents if folder.name == "results").parent
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(release / "inputs", Path(scratch) / "inputs")
        for case in cases:
            yield (
                case,
                subprocess.run(
                    case["command"],
                    shell=True,
                    cwd=folder,
                    input="",
                    capture_output=True,
                    text=True,
                ),
            )


def save(path, cases):
    """With each list of plain values on one line."""
    plain_list = re.compile(r'\[\n(?: *(?:"(?:[^"\\\n]|\\.)*"|[-+.\w]+),?\n)+ *\]')
    text = json.dumps(cases, indent=1)
    path.write_text(plain_list.sub(lambda match: json.dumps(json.loads(match[0])), text) + "\n")


def replay(path, records):
    """Gives the numbers of cases, and of those that failed."""
    cases, failed = json.loads(path.read_text()), 0
    for case, done in run_cases(path, cases):
        if records and "status" not in case:
            record(case, done)
        lost = list(case_losses(case, done))
        if lost and ("or" not in case or any(case_losses(case["or"], done))):
            failed += 1
            print(f"{path}: {case['command']}", *lost, done.stderr[-500:], sep="\n  ")
    if records:
        save(path, cases)
    return len(cases), failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--record", action="store_true", help="fill in the cases with no status")
    arguments = parser.parse_args()
    counts = [replay(path, arguments.record) for path in arguments.results]
    total, failed = map(sum, zip(*counts))
    print(f"{total - failed} of {total} cases hold")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
