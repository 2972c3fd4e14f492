"""The process that tgdb talks to. Each request names one of the jobs here."""

from __future__ import annotations

import faulthandler
import io
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import execute
from .channel import Channel
from .errors import InputError, UnavailableError, headline, last_frames
from .exported import capture_exported
from .replay import replay
from .script import Script, capture_script, describe_failure, leaving_no_trace
from .writer import write_graph

Request = dict[str, Any]
Tensors = list[torch.Tensor]
Reply = tuple[dict[str, Any], list[torch.Tensor | None]]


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


def _prepared(request: Request, tensors: Tensors) -> tuple[execute.Program, Any, list[Any]]:
    for name in request["ops"]:
        execute.find_op(name)
    program = execute.Program(request["source"], request["device"], tensors)
    return program, *program.prepare()


def run(request: Request, tensors: Tensors) -> Reply:
    """Replies with the function's results, and then the storages in `written`."""
    program, function, inputs = _prepared(request, tensors)
    notes: list[str] = []
    if request["compiles"]:
        results = execute.call_compiled(lambda f: f(*inputs), function, request["options"], notes)
    else:
        results = execute.call_eagerly(lambda f: f(*inputs), function)
    finals = [program.storages[place] for place in request["written"]]
    header = {"owners": execute.owners(results, program.storages), "notes": notes}
    return header, execute.result_tensors([results, finals])


def generated_code(request: Request, tensors: Tensors) -> Reply:
    try:
        from torch._inductor.utils import run_and_get_code
    except ImportError as error:
        raise UnavailableError("this PyTorch does not hand out Inductor's code") from error
    _, function, inputs = _prepared(request, tensors)
    notes: list[str] = []
    _, files = execute.call_compiled(
        lambda f: run_and_get_code(f, *inputs), function, request["options"], notes
    )
    return {
        "code": "\n".join(files) or "# Inductor made no code for this graph\n",
        "notes": notes,
    }, []


def run_opaque(request: Request, tensors: Tensors) -> Reply:
    if request["device"] == "cuda" and not torch.cuda.is_available():
        request = {**request, "device": "cpu"}
    _, function, inputs = _prepared(request, tensors)
    op = execute.find_op(request["ops"][0])
    try:
        with torch.no_grad():
            results = [
                result for result in execute.result_tensors(function(*inputs)) if result is not None
            ]
    except Exception as error:
        raise InputError(f"eager raises {headline(error)}") from error
    is_blank = "empty" in op.name()
    return {"is_undetermined": execute.is_undetermined(op)}, [
        r.zero_() if is_blank else r for r in results
    ]


JOBS: dict[str, Callable[[Request, Tensors], Reply]] = {
    job.__name__: job
    for job in (
        describe,
        load_python,
        import_graphs,
        replay_script,
        run,
        generated_code,
        run_opaque,
    )
}


def serve(stream: io.BufferedRWPair) -> None:
    faulthandler.enable(all_threads=False)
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
