"""The worker's jobs for compilers and formats that implement tgdb.target. They need no PyTorch."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..errors import CrashError, InputError, UnavailableError, headline, last_frames, require
from ..graph import Graph, graph_from
from ..target import Guest, Stage, Target
from .channel import Reply, Request, Tensors

_IREE = {"iree.compiler": "iree-base-compiler", "iree.runtime": "iree-base-runtime"}
# By name: its module and class, and the modules that it needs, each with its package.
_BUILT_IN: dict[str, tuple[str, str, dict[str, str]]] = {
    "torch-mlir": ("mlir.torch_mlir", "TorchMlir", {"torch_mlir": "torch-mlir"}),
    "iree": ("mlir.iree", "Iree", _IREE),
    "onnxruntime": ("onnx.runtime", "OnnxRuntime", {"onnx": "onnx", "onnxruntime": "onnxruntime"}),
    "onnx": ("onnx.files", "OnnxFiles", {"onnx": "onnx"}),
    "nvfuser": ("nvfuser.export", "NvfuserScripts", {"numpy": "numpy"}),
}


def allocate(dtype: str, shape: list[int]) -> Any:
    return importlib.import_module("tgdb.arrays").allocate(dtype, shape)


def expose(tensor: Any) -> Any:
    return importlib.import_module("tgdb.arrays").expose(tensor)


@functools.cache
def _built_in(name: str) -> Any:
    kind, _, variant = name.partition(":")
    module, class_name, needs = _BUILT_IN[kind]
    require(kind, needs)
    guest = getattr(importlib.import_module(f"tgdb.{module}"), class_name)()
    guest.variant = variant
    return guest


@functools.cache
def _users_own(path: Path, changed_at: int) -> Target:
    """The time is part of the key, so that an edit counts at the prompt."""
    require("NumPy", {"numpy": "numpy"})
    sys.path.insert(0, str(path.parent))
    try:
        defined = runpy.run_path(str(path), run_name=path.stem).values()
        kinds = [x for x in defined if isinstance(x, type) and x.__module__ == path.stem]
        targets = [kind for kind in kinds if issubclass(kind, Target)]
        if targets:
            return targets[-1]()
    except Exception as error:
        raise InputError(f"{path.name} raises {headline(error)}\n{last_frames(error)}") from error
    raise InputError(f"{path.name} defines no subclass of tgdb.target.Target")


def _guest_of(request: Request) -> Any:
    kind, _, file = request["guest"].partition(":")
    if kind != "python":
        return _built_in(request["guest"])
    path = Path(file).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"write python:FILE.py, with a file that exists, not '{request['guest']}'")
    return _users_own(path, path.stat().st_mtime_ns)


def _graph_for(guest: Guest, request: Request, tensors: Tensors) -> Graph:
    graph = graph_from(request, tensors)
    for node in graph.nodes:
        if node.op not in guest.basic_ops and not guest.takes(node):
            types = ", ".join(value.dtype for value in node.operands or node.results)
            raise UnavailableError(
                f"{request['guest']} lacks {node.op} on {types}, which '{node.source}' needs"
            )
    return graph


@contextlib.contextmanager
def _crashing() -> Iterator[None]:
    """The cause has no numbers, which change with the graph around them."""
    try:
        yield
    except (CrashError, InputError, UnavailableError):
        raise
    except Exception as error:
        cause = re.sub(r"(?<![A-Za-z\d])\d+", "N", headline(error))[:150]
        raise CrashError(cause, f"{headline(error)[:600]}\n{last_frames(error, 5)}") from error


def load(request: Request, tensors: Tensors) -> Reply:
    if request["guest"] != "python":
        _guest_of(request)
    return {}, []


def describe(request: Request, tensors: Tensors) -> Reply:
    if request["guest"] == "python":
        require("NumPy", {"numpy": "numpy"})
        return {"found": "python:FILE.py runs a target of your own"}, []
    return {"found": _guest_of(request).describe()}, []


def choose(request: Request, tensors: Tensors) -> Reply:
    guest = _guest_of(request)
    declined = [node.id for node in graph_from(request).nodes if not guest.takes(node)]
    return {"declined": declined, "reads_mlir": guest.reads_mlir}, []


def _switched_off(request: Request) -> list[str]:
    return list(request["switch"]["parts"]) if request["switch"] else []


def run(request: Request, tensors: Tensors) -> Reply:
    target = _guest_of(request)
    graph = _graph_for(target, request, tensors)
    with _crashing():
        return {}, list(target.run(graph, _switched_off(request)))


def _stages(request: Request, tensors: Tensors) -> Iterator[Stage]:
    target = _guest_of(request)
    graph = _graph_for(target, request, tensors)
    with _crashing():
        yield from target.stages(graph)


def generated_code(request: Request, tensors: Tensors) -> Reply:
    texts = [stage.text for stage in _stages(request, tensors)]
    if not texts:
        raise UnavailableError(f"{request['guest']} does not show what it generates")
    return {"code": texts[-1]}, []


def _first_changed_node(before: str, after: str) -> str | None:
    old, new = set(before.splitlines()), set(after.splitlines())
    changed = [line for line in before.splitlines() if line not in new]
    changed += [line for line in after.splitlines() if line not in old]
    return next((line.rpartition("  # ")[2] for line in changed if "  # " in line), None)


def record_stages(request: Request, tensors: Tensors) -> Reply:
    changes: list[dict[str, Any]] = []
    notes, before = [], ""
    try:
        for stage in _stages(request, tensors):
            if stage.text != before:
                node = _first_changed_node(before, stage.text) if before else None
                changes.append({"stage": stage.name, "rule": stage.name, "node": node})
                before = changes[-1]["text"] = stage.text
    except CrashError as crash:
        if not changes:
            raise
        notes.append(f"the passes end early, since {crash.stage or 'one'} fails: {crash.cause}")
    return {"changes": changes, "kernels": [], "notes": notes}, []


def stage_value(request: Request, tensors: Tensors) -> Reply:
    raise InputError(f"no value is named '{request['name']}'; only the source's can be shown")


def list_layers(request: Request, tensors: Tensors) -> Reply:
    target = _guest_of(request)
    switches = target.switches(_graph_for(target, request, tensors))
    return {"layers": [{"name": name, "parts": list(own)} for name, own in switches.items()]}, []


def spell_switch(request: Request, tensors: Tensors) -> Reply:
    return {"setting": _guest_of(request).spell_switch(_switched_off(request))}, []


def write(request: Request, tensors: Tensors) -> Reply:
    writer, path = _guest_of(request), Path(request["path"])
    try:
        data = writer.write(_graph_for(writer, request, tensors), path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return {"data": data and str(data)}, []


def import_graphs(request: Request, tensors: Tensors) -> Reply:
    path, destination = Path(request["path"]), Path(request["folder"]) / "graph.tg"
    settings = dict(setting.partition("=")[::2] for setting in request["settings"])
    notes = _guest_of(request).read(path, settings, destination)
    graphs = [{"path": str(destination), "label": path.name}]
    return {"graphs": graphs, "notes": notes, "is_whole": True, "ran": True}, []


_TARGET_JOBS = (run, generated_code, record_stages, stage_value, list_layers, spell_switch)
JOBS: dict[str, Callable[[Request, Tensors], Reply]] = {
    job.__name__: job for job in (load, describe, choose, *_TARGET_JOBS, write, import_graphs)
}
