"""Runs one test."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import textwrap
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from runner.checks import first_complaint
from runner.directives import BadTestError, Step
from runner.discover import ROOT, Case
from runner.machine import Machine

TIMEOUT_SECONDS = 300
SHOWN_CHARACTERS = 3000
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error: ")


@dataclass
class Outcome:
    name: str
    status: str
    detail: str = ""
    seconds: float = 0.0


def expand(command: str, path: Path, folder: Path) -> str:
    values = {"s": path, "S": path.parent, "t": folder, "R": ROOT, "%": "%"}
    return re.sub(r"%([sStR%])", lambda match: shlex.quote(str(values[match[1]])), command)


def run_shell(command: str, folder: Path, environment: dict[str, str]) -> tuple[int, str, str]:
    """Gives the status, standard output and standard error, and leaves no process behind."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        watchdog = threading.Timer(TIMEOUT_SECONDS, end_group, [process.pid])
        watchdog.start()
        status = process.wait()
        watchdog.cancel()
        end_group(process.pid)
        stdout.seek(0)
        stderr.seek(0)
        return (
            status,
            stdout.read().decode(errors="replace"),
            stderr.read().decode(errors="replace"),
        )


def end_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run_step(step: Step, case: Case, folder: Path, machine: Machine) -> Optional[str]:
    """Gives what went wrong, if anything did."""
    command = expand(step.command, case.path, folder)
    environment = {**machine.environment, "XDG_STATE_HOME": str(folder / ".state")}
    status, stdout, stderr = run_shell(command, folder, environment)
    if SANITIZER_REPORT.search(stdout + stderr):
        complaint = "a sanitizer reported an error"
    elif status == -signal.SIGKILL:
        complaint = f"killed; the limit is {TIMEOUT_SECONDS} s"
    elif status != step.status:
        complaint = f"exit status {status}, not {step.status}"
    else:
        complaint = first_complaint(step.checks, stdout, stderr)
    shown = textwrap.indent((stdout + stderr)[-SHOWN_CHARACTERS:].rstrip(), "  | ")
    return complaint and f"  $ {command}\n  {complaint}\n{shown}"


def run_test(case: Case, machine: Machine) -> Outcome:
    if case.error:
        return Outcome(case.name, "failed", f"  {case.error}")
    try:
        unmet = [word for word in case.test.requires if not machine.meets(word)]
    except BadTestError as error:
        return Outcome(case.name, "failed", f"  {error}")
    if unmet:
        return Outcome(case.name, "skipped", f"requires {', '.join(unmet)}")
    start = time.monotonic()
    with tempfile.TemporaryDirectory(dir=machine.scratch) as folder:
        for step in case.test.steps:
            if complaint := run_step(step, case, Path(folder), machine):
                return Outcome(case.name, "failed", complaint)
    return Outcome(case.name, "passed", seconds=time.monotonic() - start)
