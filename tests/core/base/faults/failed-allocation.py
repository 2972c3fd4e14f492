# REQUIRES: !sanitized, !quick
# RUN: PYTHONPATH=%S/inputs $PYTHON %s
"""Refuses one request for memory or a process, or all from there on, at seeded places.

By hand: failed-allocation.py [PLACES [COMMAND...]], in an empty folder.
"""

import json
import random
import re
import shutil
import sys
from pathlib import Path

from sandbox import CACHE, MASKED, SMALL, WRONG_TRIU, assert_tidy, refusing, requests_made, run

WRONG = [MASKED, "--on", "cpu", "--load", WRONG_TRIU, "--json"]
PROMPT = ["next", "step", "set n=7", "print y on cpu", "lua #tg.current():ops()", "diff", "kernel"]
COMMANDS = {
    "run": ["run", SMALL, "--on", "interp", "--json"],
    "cold": ["run", SMALL, "--on", "cpu", "--json"],
    "diff": ["diff", *WRONG],
    "reduce": ["reduce", *WRONG, "-j", "2", "-o", "out/kept.tg"],
    "diagnose": ["diagnose", *WRONG, "-j", "1", "-o", "out"],
    "export": ["export", SMALL, "-o", "out/kept.c", "--json"],
    "mlir": ["run", "small.mlir", "--json"],
    "prompt": [SMALL, "--batch", "-x", "commands"],
}
USUAL_PLACES = {"diagnose": 2, "cold": 6, "reduce": 6}
OLD = "the user's own\n"


def attempt(name, first, last):
    """Gives how it ended, the files that it wrote, and the number of its requests."""
    shutil.rmtree("out", ignore_errors=True)
    if name == "cold":
        shutil.rmtree(CACHE, ignore_errors=True)
    Path("out").mkdir()
    for kept in ("out/kept.tg", "out/kept.c"):
        Path(kept).write_text(OLD)
    ended = run(*COMMANDS[name], variables=refusing(first, last))
    ended.stdout = re.sub(r'"seconds": [\d.e-]+', '"seconds": 0', ended.stdout)
    files = {path.name: path.read_text() for path in Path("out").iterdir()}
    return ended, files, requests_made()


def check(name, first, last, right, right_files):
    ended, files, _ = attempt(name, first, last)
    case = f"{name} without requests {first} to {last}: {ended}"
    assert_tidy(case)
    if (ended.returncode, ended.stdout, files) == (right.returncode, right.stdout, right_files):
        return "right"
    assert ended.returncode in (2, 3) and "memory" in ended.stderr, case
    assert "died" not in ended.stderr, case
    if name == "prompt":
        assert right.stdout.startswith(ended.stdout), case
    elif ended.stdout != right.stdout:
        assert list(json.loads(ended.stdout)) == ["error"], case
    assert files["kept.c"] in (OLD, right_files["kept.c"]), case
    assert files["kept.tg"] == OLD or run("run", "out/kept.tg").returncode == 0, case
    return "error"


def sweep(name, places):
    attempt(name, 0, 0)
    right, files, count = attempt(name, 0, 0)
    assert right.returncode in (0, 1) and count > 100, right
    chosen = random.Random(name).sample(range(1, count + 1), min(places, count))
    endings = [check(name, n, last, right, files) for n in chosen for last in (n, 1 << 60)]
    assert "error" in endings
    print(f"{name}: {count} requests, {len(endings)} runs, {endings.count('right')} right")


Path("commands").write_text("\n".join(PROMPT))
assert run("export", SMALL, "-o", "small.mlir").returncode == 0
for name in sys.argv[2:] or COMMANDS:
    sweep(name, int(sys.argv[1]) if sys.argv[1:] else USUAL_PLACES.get(name, 12))
