"""The process that tgdb talks to. A request names a job of PyTorch's, or one of a guest's."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import gc
import importlib
import io
import os
import signal
import sys
from typing import Any

from ..errors import (
    CrashError,
    InputError,
    UnavailableError,
    headline,
    last_frames,
    require,
    shortage_behind,
)
from .channel import Channel, Request


def _show_stacks_when_dying() -> None:
    """Python's handler prints its stack, and then hands the signal on to the native one."""
    if library := os.environ.pop("TGDB_NATIVE_STACK", None):
        with contextlib.suppress(OSError):
            ctypes.CDLL(library)
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGALRM, all_threads=False)


def _import_for_good(name: str) -> Any:
    """What an import makes stays, and looking for garbage in PyTorch's is a fifth of its time."""
    if name not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]


def _side_of(request: Request) -> Any:
    """A module with `JOBS`, which is also the codec of their tensors."""
    if "guest" in request:
        return _import_for_good("tgdb.bridge.guests")
    if "tgdb.torch.jobs" not in sys.modules:
        require("PyTorch", {"torch": "torch"})
    try:
        return _import_for_good("tgdb.torch.jobs")
    except (ImportError, OSError, SyntaxError, AttributeError) as error:
        raise UnavailableError(
            f"the PyTorch of {sys.executable} does not work with tgdb ({error}); "
            "install it with `pip install torch`, or name another Python in TGDB_PYTHON"
        ) from error


def _report_of(error: Exception) -> dict[str, Any]:
    if isinstance(error, InputError):
        return {"failure": "input", "message": str(error)}
    if isinstance(error, UnavailableError):
        return {"failure": "unavailable", "message": str(error)}
    if shortage := shortage_behind(error):
        return {"failure": "mishap", "message": f"the machine has failed Python: {shortage}"}
    if isinstance(error, CrashError):
        return {"crash": vars(error)}
    message = f"the Python bridge failed with {headline(error)}\n{last_frames(error)}"
    return {"failure": "internal", "message": message}


def _answer(channel: Channel, request: Request, tensor_count: int) -> None:
    try:
        side = _side_of(request)
        tensors = channel.receive_tensors(tensor_count, side)
        header, results = side.JOBS[request["job"]](request, tensors)
        channel.send(header, results, side)
    except Exception as error:
        channel.send(_report_of(error))


def serve(stream: io.BufferedRWPair) -> None:
    _show_stacks_when_dying()
    channel = Channel(stream)
    channel.send({})
    while True:
        try:
            request, tensor_count = channel.receive_request()
        except EOFError:
            return
        _answer(channel, request, tensor_count)
