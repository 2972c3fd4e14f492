"""Runs tgdb with a TMPDIR and a cache of its own, and looks at what it leaves behind."""

import contextlib
import ctypes
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

INPUTS = Path(__file__).resolve().parent
SMALL = str(INPUTS.parents[3] / "inputs/small.tg")
SMALL_VALUES = [1.5, 6.0, 10.5, 15.0]
MASKED = str(INPUTS / "masked.tg")
WRONG_TRIU = str(INPUTS.parents[4] / "scripts/examples/wrong_triu.lua")
PATIENCE_SECONDS = 60
PR_SET_CHILD_SUBREAPER = 36
CACHE_ENTRY = re.compile(r"tgdb/kernels/[0-9a-f]+\.(c|so)|tgdb/kernels|tgdb")

TEMPORARY, CACHE = Path("tmp").resolve(), Path("cache").resolve()
TEMPORARY.mkdir(exist_ok=True)
os.environ.update(TMPDIR=str(TEMPORARY), XDG_CACHE_HOME=str(CACHE))
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # orphans stay this process's descendants


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.005)
    return result


def descendants(root=None):
    """Those that are alive, each after its parent."""
    children, alive = {}, set()
    for pid in filter(str.isdigit, (entry.name for entry in Path("/proc").iterdir())):
        with contextlib.suppress(OSError):
            state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
            children.setdefault(int(parent), []).append(int(pid))
            alive |= set() if state in "ZX" else {int(pid)}
    found = list(children.get(root or os.getpid(), []))
    for pid in found:
        found += children.get(pid, [])
    return [pid for pid in found if pid in alive]


def leftovers():
    in_cache = [p for p in CACHE.rglob("*") if not CACHE_ENTRY.fullmatch(str(p.relative_to(CACHE)))]
    return [*TEMPORARY.iterdir(), *in_cache, *Path().rglob("*.partial")]


def assert_no_process():
    wait_until(lambda: not descendants(), "the last process to end")
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def assert_tidy(case=""):
    assert not leftovers(), f"{case} leaves {leftovers()}"
    assert_no_process()


def start(*arguments, variables=None, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | (variables or {})
    return subprocess.Popen(["tgdb", *arguments], env=environment, text=True, **pipes | options)


def finish(process, typed=None):
    out, errors = process.communicate(typed, timeout=PATIENCE_SECONDS)
    return subprocess.CompletedProcess(process.args, process.returncode, out, errors)


def run(*arguments, typed=None, **options):
    return finish(start(*arguments, **options), typed)


def start_small(**options):
    return start("run", SMALL, "--on", "cpu", "--json", **options)


def assert_small_is_right(ended):
    assert ended.returncode == 0, ended
    assert json.loads(ended.stdout.splitlines()[-1])["outputs"][0]["values"] == SMALL_VALUES, ended


def assert_error(ended, statuses, pattern):
    assert ended.returncode in statuses, ended
    assert re.search(pattern, json.loads(ended.stdout)["error"]), ended


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return str(Path(name).resolve())


def announced_pid(name="announced"):
    """Waits for the line that `echo $$ > announced` writes."""
    file = Path(name)
    wait_until(lambda: file.exists() and file.read_text().endswith("\n"), name)
    pid = int(file.read_text())
    file.unlink()
    return pid


def refusing(first, last):
    """The variables under which refuse.c refuses those requests."""
    if not Path("refuse.so").exists():
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", "refuse.so", INPUTS / "refuse.c"], check=True
        )
    Path("count").write_bytes(bytes(8))
    refusal = {"REFUSE_FIRST": str(first), "REFUSE_LAST": str(last), "REFUSE_COUNT": "count"}
    return refusal | {"LD_PRELOAD": "./refuse.so"}


def requests_made():
    return int.from_bytes(Path("count").read_bytes(), sys.byteorder)
