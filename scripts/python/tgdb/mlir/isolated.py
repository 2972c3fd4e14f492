"""Running passes and generated code in a fork, which they may abort or damage."""

import faulthandler
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable
from typing import IO, Any, NoReturn, TypeVar

from .tool import crash_from, die_with_parent

T = TypeVar("T")
RUNNING = "the compiled program"
_MARK = "\0stage "


def begin_stage(name: str) -> None:
    """In the fork: a crash from now on is in that pass."""
    print(f"{_MARK}{name}", file=sys.stderr, flush=True)


def _serve(call: Callable[[], Any], seconds: float, results: IO[bytes], log: IO[bytes]) -> NoReturn:
    status = 1
    try:
        die_with_parent()
        faulthandler.disable()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        begin_stage(RUNNING)
        pickle.dump(call(), results)
        results.flush()
        status = 0
    except Exception as error:
        print(error if "error: " in str(error) else f"error: {error!r}", file=sys.stderr)
    finally:
        os._exit(status)


def isolated(call: Callable[[], T], seconds: float) -> T:
    with tempfile.TemporaryFile() as results, tempfile.TemporaryFile() as log:
        child = os.fork()
        if child == 0:
            _serve(call, seconds, results, log)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        results.seek(0)
        log.seek(0)
        if status == 0:
            return pickle.load(results)  # type: ignore[no-any-return]
        stage, _, printed = log.read().decode(errors="replace").rpartition(_MARK)[2].partition("\n")
        raise crash_from(status, printed, stage)
