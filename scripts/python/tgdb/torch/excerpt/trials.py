"""Running a candidate for the repro, in a folder of its own."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import os
import re
import runpy
import signal
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import torch

from ...live.effects import confine_to

_PR_SET_PDEATHSIG, _CANNOT_RUN = 1, 125
_FAILED, _AGREES = "FAILED: ", "torch.compile agrees"


@dataclasses.dataclass
class Outcome:
    status: int  # or the negative of a signal
    ending: str  # the last line that it printed
    seconds: float

    @property
    def passes(self) -> bool:
        return self.status == 0 and self.ending.startswith(_AGREES)

    @property
    def misses_the_call(self) -> bool:
        return self.status == _CANNOT_RUN

    def is_like(self, cause: str | None) -> bool:
        """Does it fail as the program has: with that crash, or without one?"""
        raises = f"{_FAILED}only the compiled call raises "
        if cause is None:
            return self.status == 1 and bool(self.symptom) and not self.ending.startswith(raises)
        kind, is_exception, _ = cause.partition(":")
        if self.status < 0:
            return not is_exception and bool(self.symptom)
        return self.ending.startswith(raises + kind)

    @property
    def symptom(self) -> str | None:
        """Without the numbers, which change as the program shrinks. None unless it fails."""
        if self.status < 0:
            return None if self.status == -signal.SIGKILL else signal.Signals(-self.status).name
        is_failure = self.status == 1 and self.ending.startswith(_FAILED)
        return re.sub(r"\d+", "N", self.ending.partition(": got ")[0])[:120] if is_failure else None


def _announcing_writes(save: Callable[..., None]) -> Callable[..., None]:
    """torch.save opens its file in C++, where no audit hook sees that."""

    def announce_and_save(value: Any, f: Any, *args: Any, **keywords: Any) -> None:
        if isinstance(f, (str, os.PathLike)):
            sys.audit("open", f, "w", os.O_WRONLY)
        save(value, f, *args, **keywords)

    return announce_and_save


def _run_here(script: Path) -> None:
    torch.save = _announcing_writes(torch.save)
    confine_to(script.parent)
    sys.argv = [script.name]
    runpy.run_path(str(script), run_name="__main__")


def _run_afresh(script: Path) -> None:
    os.execv(sys.executable, [sys.executable, script.name])


def _become_trial(
    script: Path, log: Path, variables: Mapping[str, str], is_fresh: bool
) -> NoReturn:
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.chdir(script.parent)
        os.environ.update(variables)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for stream in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
        (_run_afresh if is_fresh else _run_here)(script)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(_CANNOT_RUN)


def _await(pid: int, deadline: float) -> int:
    try:
        while time.monotonic() < deadline:
            if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                break
            time.sleep(0.02)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


@dataclasses.dataclass
class Trials:
    """Each is a fork of this process, which has done the imports and has computed nothing."""

    folder: Path
    timeout: float
    count: int = 0

    def run(self, text: str, is_fresh: bool = False, **variables: str) -> Outcome:
        """Only a text that has run in a fork, which confines it, may run in a fresh Python."""
        self.count += 1
        script = self.folder / str(self.count) / "repro.py"
        script.parent.mkdir()
        script.write_text(text, "utf-8")
        log = script.parent.with_suffix(".log")
        log.touch()
        started = time.monotonic()
        pid = os.fork()
        if not pid:
            _become_trial(script, log, variables, is_fresh)
        status = _await(pid, started + self.timeout)
        lines = log.read_text("utf-8", "replace").strip().split("\n")
        ending = ", so ".join(lines[-2:]) if status == _CANNOT_RUN else lines[-1]
        return Outcome(status, ending, time.monotonic() - started)
