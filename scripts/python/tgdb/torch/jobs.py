"""The worker's jobs that need PyTorch."""

from __future__ import annotations

import platform
from collections.abc import Callable
from pathlib import Path

import torch

from ..bridge.channel import DTYPE_NAMES, Reply, Request, Tensors
from ..errors import InputError, UnavailableError, last_frames
from ..nvfuser.translate import FusionGraph
from . import running
from .read.exported import capture_exported
from .read.replay import replay
from .read.script import Script, capture_script, describe_failure, leaving_no_trace
from .read.writer import write_graph
from .tensors import DTYPES, memory_of
from .tensors import expose as expose


def allocate(dtype: str, shape: list[int]) -> tuple[torch.Tensor, memoryview]:
    tensor = torch.empty(shape, dtype=list(DTYPES)[DTYPE_NAMES.index(dtype)])
    return tensor, memory_of(tensor)


def load(request: Request, tensors: Tensors) -> Reply:
    """Importing this module is all that there is to do."""
    return {}, []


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
                if isinstance(capture, FusionGraph):
                    capture.write(path)
                else:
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
    for job in (load, describe, load_python, import_graphs, replay_script, *running.JOBS)
}
