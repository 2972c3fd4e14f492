"""Keeping code of the program's from changing anything outside its process."""

from __future__ import annotations

import builtins
import contextlib
import functools
import io
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import UnavailableError
from .sources import is_users_file

_OUTWARD = {"os.remove", "os.rename", "os.rmdir", "os.truncate", "os.system", "os.kill", "os.exec"}
_OUTWARD |= {"os.fork", "os.posix_spawn", "subprocess.Popen", "socket.connect", "socket.sendto"}

_guarded: set[int] = set()  # threads


def is_the_programs_doing(frame: Any) -> bool:
    """The framework may write files and start programs of its own, as may an import."""
    while frame and not is_users_file(frame.f_code.co_filename):
        if frame.f_globals.get("__name__", "").startswith(("torch._", "triton", "importlib")):
            return False
        frame = frame.f_back
    return True


def _is_outside(file: Any) -> bool:
    harmless = (os.devnull, os.environ["TGDB_OBSERVER"])
    is_path = isinstance(file, (str, bytes, os.PathLike))
    return is_path and not os.fsdecode(file).startswith(harmless)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if _guarded and threading.get_ident() in _guarded:
        writes = event == "open" and args[2] & os.O_ACCMODE and _is_outside(args[0])
        if (writes or event in _OUTWARD) and is_the_programs_doing(sys._getframe(1)):
            raise UnavailableError(f"it has an effect outside the process ({event})")


@functools.cache
def _start_auditing() -> None:
    sys.addaudithook(_audit)


@contextlib.contextmanager
def refusing_outward_effects() -> Iterator[None]:
    """What this thread writes to a file that it opens goes nowhere. Other effects raise."""
    real_open, thread = io.open, threading.get_ident()

    def harmless_open(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        writes = set(mode) & set("wax+") and _is_outside(file) and threading.get_ident() == thread
        if writes and is_the_programs_doing(sys._getframe(1)):
            file, mode = os.devnull, mode.replace("x", "w")
        return real_open(file, mode, *args, **keywords)

    _start_auditing()
    builtins.open = io.open = harmless_open
    _guarded.add(thread)
    try:
        yield
    finally:
        _guarded.discard(thread)
        builtins.open = io.open = real_open


def confine_to(folder: Path) -> None:
    """From now on, the user's code may write there alone, and reach nothing else outside."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        is_outward = event in _OUTWARD and event != "os.fork"
        if event == "open" and args[2] & os.O_ACCMODE and not isinstance(args[0], int):
            path = Path(os.fsdecode(args[0])).resolve()
            is_outward = not path.is_relative_to(folder) and path != Path(os.devnull)
        if is_outward and is_the_programs_doing(sys._getframe()):
            raise UnavailableError(f"it has an effect outside the process ({event})")

    sys.addaudithook(audit)
