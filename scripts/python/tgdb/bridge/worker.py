"""The process that tgdb talks to."""

import contextlib
import ctypes
import faulthandler
import gc
import importlib.util
import io
import os
import signal
from collections.abc import Callable
from typing import Any

from ..errors import (
    CrashError,
    InputError,
    UnavailableError,
    headline,
    last_frames,
    shortage_behind,
)
from . import reads
from .channel import Channel, Request
from .jobs import Job, answer

_JOBS_THAT_READ = ("load", "load_python", "describe", "import_graphs")
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at the default, a twentieth of a compile is spent on them


def _show_stacks_when_dying() -> None:
    """Python's handler prints its stack, and then hands the signal on to the native one."""
    if library := os.environ.pop("TGDB_NATIVE_STACK", None):
        with contextlib.suppress(OSError):
            ctypes.CDLL(library)
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGALRM, all_threads=False)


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
        job = Job(request)
        job.tensors = channel.receive_tensors(tensor_count, job)
        if request["job"] in _JOBS_THAT_READ:
            with reads.watching():
                header, tensors = answer(job)
            channel.send({**header, "read": reads.so_far()}, tensors, job)
        else:
            channel.send(*answer(job), job)
    except Exception as error:
        channel.send(_report_of(error))


def _warm_up() -> None:
    """Gets no answer. What fails here fails again in the job that needs it."""
    with contextlib.suppress(Exception):
        if importlib.util.find_spec("torch"):
            importlib.import_module("tgdb.torch.execute").import_compiler()
        else:
            importlib.import_module("tgdb.jax.target")


def _in_a_roomy_frame(function: Callable[..., None]) -> Callable[..., None]:
    """CPython keeps frames in chunks of 16 KB, and maps and unmaps one whenever a call crosses an
    edge, which a compile does 100,000 times. A large frame gets a chunk with as much to spare."""
    function.__code__ = function.__code__.replace(co_stacksize=1 << 16)
    return function


@_in_a_roomy_frame
def serve(stream: io.BufferedRWPair) -> None:
    _show_stacks_when_dying()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    channel = Channel(stream)
    channel.send({})
    while True:
        try:
            request, tensor_count = channel.receive_request()
        except EOFError:
            return
        if request["job"] == "warm_up":
            _warm_up()
        else:
            _answer(channel, request, tensor_count)
