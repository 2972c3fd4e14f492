"""The process that tgdb talks to. Each request names one of the jobs here."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import io
import os
import platform
import signal
from collections.abc import Callable
from pathlib import Path

import torch

from . import execute, running
from .channel import Channel, Reply, Request, Tensors
from .errors import InputError, UnavailableError, headline, last_frames
from .exported import capture_exported
from .replay import replay
from .script import Script, capture_script, describe_failure, leaving_no_trace
from .writer import write_graph


def describe(request: Request, tensors: Tensors) -> Reply:
    found = f"PyTorch {torch.__version__}, Python {platform.python_version()}"
    if request["device"] == "cuda":
        if not torch.cuda.is_available():
            raise UnavailableError(f"PyTorch {torch.__version__} finds no GPU here")
        found += f", {torch.cuda.get_device_name()}"
    return {"found": found}, []


def load_python(request: Request, tensors: Tensors) -> Reply:
    script = Script(Path(request["path"]), [])
    with leaving_no_trace():
        failure = script.run(name=script.path.stem)
    if failure:
        raise InputError(f"{script.path} {describe_failure(failure)}\n{last_frames(failure)}")
    return {}, []


def import_graphs(request: Request, tensors: Tensors) -> Reply:
    """Writes them to the given folder. One that cannot be written is left out, with a note."""
    script, ran_to_its_end = Script(Path(request["path"]), request["arguments"]), True
    graphs, problems = [], []
    with leaving_no_trace():
        if script.path.suffix == ".py":
            captures, ran_to_its_end = capture_script(script)
        else:
            captures = [capture_exported(script.path)]
        seen = set()
        for number, capture in enumerate(captures):
            path = Path(request["folder"]) / str(number) / "graph.tg"
            path.parent.mkdir()
            try:
                script.notes += write_graph(capture, path)
            except UnavailableError as error:
                problems.append(str(error))
                continue
            if (text := path.read_text()) not in seen:
                seen.add(text)
                graphs.append({"path": str(path), "label": capture.label})
    if not graphs:
        raise UnavailableError(problems[0])
    notes = script.notes + [f"a graph is left out: {problem}" for problem in problems]
    return {"graphs": graphs, "notes": notes, "is_whole": not problems, "ran": ran_to_its_end}, []


def replay_script(request: Request, tensors: Tensors) -> Reply:
    with leaving_no_trace():
        return {
            "complaint": replay(Script(Path(request["path"]), request["arguments"]), request["ran"])
        }, []


JOBS: dict[str, Callable[[Request, Tensors], Reply]] = {
    job.__name__: job
    for job in (describe, load_python, import_graphs, replay_script, *running.JOBS)
}


def _show_stacks_when_dying() -> None:
    """Python's handler prints its stack, and then hands the signal on to the native one."""
    if library := os.environ.pop("TGDB_NATIVE_STACK", None):
        with contextlib.suppress(OSError):
            ctypes.CDLL(library)
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGALRM, all_threads=False)


def serve(stream: io.BufferedRWPair) -> None:
    _show_stacks_when_dying()
    channel = Channel(stream)
    channel.send({})
    while True:
        try:
            request, tensors = channel.receive()
        except EOFError:
            return
        try:
            channel.send(*JOBS[request["job"]](request, tensors))
        except execute.CrashError as crash:
            channel.send({"crash": {"cause": crash.cause, "detail": crash.detail}})
        except InputError as error:
            channel.send({"failure": "input", "message": str(error)})
        except UnavailableError as error:
            channel.send({"failure": "unavailable", "message": str(error)})
        except Exception as error:
            message = f"the PyTorch bridge failed with {headline(error)}\n{last_frames(error)}"
            channel.send({"failure": "internal", "message": message})
