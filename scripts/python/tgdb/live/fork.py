"""Running a part of the program in a copy of its process, which cannot reach the outside."""

from __future__ import annotations

import contextlib
import copyreg
import ctypes
import fcntl
import io
import mmap
import os
import pickle
import random
import signal
import stat
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..errors import UnavailableError, headline
from .effects import refusing_outward_effects

T = TypeVar("T")
Reducers = Mapping[type, Callable[[Any], Any]]  # how to pickle what cannot do that by itself

_IDLE_SECONDS = 5  # a copy has none of the other threads, so it may wait for one for ever
_MAP_FIXED = 0x10


def _detach_files(kept: int) -> None:
    """A file that is read gets a position of its own. Whatever is written goes nowhere."""
    for number in {int(entry.name) for entry in Path("/proc/self/fd").iterdir()} - {kept}:
        with contextlib.suppress(OSError):
            is_read = fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if is_read and stat.S_ISREG(os.fstat(number).st_mode):
                other = os.open(f"/proc/self/fd/{number}", os.O_RDONLY)
                os.lseek(other, os.lseek(number, 0, os.SEEK_CUR), os.SEEK_SET)
            else:
                other = os.open(os.devnull, os.O_RDWR)
            os.dup2(other, number)
            os.close(other)


def _detach_shared_memory() -> None:
    """Such as the batches of a data loader, which a call may write to."""
    remap, word = ctypes.CDLL(None).mmap, ctypes.c_long
    remap.argtypes = [word] * 6
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, rights, offset, _, _, *path = line.split(maxsplit=5)
        if rights != "rw-s":
            continue
        start, end = (int(address, 16) for address in span.split("-"))
        place = (start, end - start, mmap.PROT_READ | mmap.PROT_WRITE)
        if path and Path(path[0]).is_file():
            file = os.open(path[0], os.O_RDONLY)
            remap(*place, mmap.MAP_PRIVATE | _MAP_FIXED, file, int(offset, 16))
        else:
            contents = ctypes.string_at(start, end - start)
            remap(*place, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED, -1, 0)
            ctypes.memmove(start, contents, end - start)


def _start(work: Callable[[], Any], answer: int, reducers: Reducers) -> int:
    state = random.getstate()  # which Python would seed anew in the child
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of forking with threads
        pid = os.fork()
    if pid:
        return pid
    try:
        random.setstate(state)
        _detach_shared_memory()
        _detach_files(answer)
        stream = os.fdopen(answer, "wb")
        sys.dont_write_bytecode = True
        try:
            with refusing_outward_effects():
                outcome: tuple[Any, str | None] = work(), None
        except BaseException as error:
            outcome = None, str(error) if isinstance(error, UnavailableError) else headline(error)
        try:
            pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
            pickler.dispatch_table = {**copyreg.dispatch_table, **reducers}
            pickler.dump(outcome)
        except Exception as error:
            stream.seek(0)
            pickle.dump((None, f"tgdb cannot copy what it gives: {headline(error)}"), stream)
        stream.flush()
    finally:
        os._exit(0)


def _await(pid: int) -> None:
    used, since = None, time.monotonic()
    while os.waitpid(pid, os.WNOHANG) == (0, 0):
        time.sleep(0.005)
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        if fields[0] != "S" or fields[11:13] != used:
            used, since = fields[11:13], time.monotonic()
        elif time.monotonic() - since > _IDLE_SECONDS:
            raise UnavailableError("it waits for another thread or process")


def in_forks(works: Sequence[Callable[[], T]], reducers: Reducers | None = None) -> list[T]:
    """Runs them at the same time, each in a copy of its own."""
    with contextlib.ExitStack() as stack:
        answers = [stack.enter_context(os.fdopen(os.memfd_create("tgdb"), "rb")) for _ in works]
        running = [
            _start(work, answer.fileno(), reducers or {}) for work, answer in zip(works, answers)
        ]
        try:
            while running:
                _await(running[0])
                del running[0]
        finally:
            for pid in running:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        return [_answer_in(answer) for answer in answers]


def _answer_in(stream: io.BufferedReader) -> Any:
    stream.seek(0)
    try:
        result, failure = pickle.load(stream)
    except (EOFError, pickle.UnpicklingError) as error:
        raise UnavailableError("the copy of the process that ran it has died") from error
    if failure:
        raise UnavailableError(failure)
    return result
