"""What tgdb can ask of an adapter. core/target/python/ makes the requests."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..errors import CrashError, InputError, UnavailableError, headline, last_frames, require
from ..graph import Graph, all_nodes, changes_in, graph_from
from ..target import Result, Stage, Switch
from . import registry
from .channel import Reply, Request, Tensors
from .stages import stages_as_json


@dataclasses.dataclass
class Job:
    """One request. It is also the codec of its tensors, whose kind the adapter decides."""

    request: Request
    tensors: Tensors = dataclasses.field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.request.get("adapter", "pytorch"))

    @functools.cached_property
    def adapter(self) -> Any:
        return registry.find(self.name)

    def _codec(self) -> Any:
        name = "tgdb.torch.tensors" if self.adapter.reads_pytorch else "tgdb.arrays"
        return importlib.import_module(name)

    def allocate(self, dtype: str, shape: list[int]) -> Any:
        return self._codec().allocate(dtype, shape)

    def expose(self, tensor: Any) -> Any:
        return self._codec().expose(tensor)

    @property
    def switch(self) -> Switch:
        return Switch(**self.request["switch"] or {})

    @contextlib.contextmanager
    def compiling(self) -> Iterator[Graph]:
        """An exception becomes a crash, whose cause has no numbers: they change with the graph."""
        graph = self.graph
        try:
            yield graph
        except Exception as error:
            is_tgdbs = isinstance(error, (CrashError, InputError, UnavailableError))
            if is_tgdbs or self.adapter.raises_crash_errors:
                raise
            cause = re.sub(r"(?<![A-Za-z\d])\d+", "N", headline(error))[:150]
            raise CrashError(cause, f"{headline(error)[:600]}\n{last_frames(error, 5)}") from error

    @functools.cached_property
    def graph(self) -> Graph:
        graph = graph_from(self.request, self.tensors)
        graph.disabled, graph.edits = changes_in(self.request)
        for node in () if graph.language else all_nodes(graph):
            if node.op not in self.adapter.basic_ops and not self.adapter.takes(node):
                types = ", ".join(value.dtype for value in node.operands or node.results)
                raise UnavailableError(
                    f"{self.name} lacks {node.op} on {types}, which '{node.source}' needs"
                )
        return graph


def load(job: Job) -> Reply:
    """Says which form of the graph it wants."""
    if job.name == "python":
        return {}, []
    form = "mlir" if job.adapter.reads_mlir else "nodes"
    form = "pytorch" if job.adapter.reads_pytorch else form
    language, takes_regions = job.adapter.language or None, job.adapter.takes_regions
    return {"form": form, "language": language, "takes_regions": takes_regions}, []


def describe(job: Job) -> Reply:
    if job.name == "python":
        require("NumPy", {"numpy": "numpy"})
        return {"found": "python:FILE.py runs a target of your own"}, []
    return {"found": job.adapter.describe()}, []


def choose(job: Job) -> Reply:
    nodes = graph_from(job.request).nodes
    return {"declined": [node.id for node in nodes if not job.adapter.takes(node)]}, []


def _labelled(result: Result, request: Request) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each tensor, with what it is in the source graph."""
    storage_ids = request.get("storage_ids", [])
    for label, tensor in zip(request["results"], result):
        if result.owners and "output" in label:
            owner = result.owners[label["output"]]
            label["owner"] = storage_ids[owner] if owner >= 0 else owner
        yield label, tensor
    for place, tensor in result.stray_writes.items():
        yield {"final": storage_ids[place], "is_stray": True}, tensor
    for name, tensor in result.values.items() if request["wants_values"] else ():
        origin = {"kernel": result.kernels.get(name), "is_guessed": result.is_guessed}
        for value in request["value_ids"].get(name, ()):
            yield {"value": value, **origin}, tensor


def recording_of(result: Result, request: Request) -> Reply:
    """The message that core/target/python/reply.h describes."""
    labelled, ids = list(_labelled(result, request)), request["value_ids"]
    shows_each = request["wants_values"] and bool(ids) and ids.keys() <= result.values.keys()
    header = {
        "tensors": [label for label, _ in labelled],
        "nearly_stored": [value for name in result.nearly_stored for value in ids.get(name, ())],
        "varies": None if result.varies is None else bool(result.varies),
        "rules": "".join(f"{rule}\n" for rule in sorted(result.rules)) or None,
        "wrong_gradient": result.wrong_gradient,
        "product_error": float(result.product_error),
        "flushes_subnormals": bool(result.flushes_subnormals),
        "has_rough_functions": bool(result.has_rough_functions),
        "kernel_of": {k: x for k, x in result.kernels.items() if not result.values},
        "is_read_as_stored": bool(result.is_read_as_stored),
        "shows_all_stored": bool(result.shows_all_stored or shows_each),
        "has_own_draws": "pytorch" in request,
    }
    return header, [tensor for _, tensor in labelled]


def run(job: Job) -> Reply:
    with job.compiling() as graph:
        given = job.adapter.run(graph, job.switch)
        result = given if isinstance(given, Result) else Result(given)
    if len(result) != (wanted := len(job.request["results"])):
        hint = "; are the opaque ops' types right?" if graph.pytorch else ""
        raise InputError(
            f"{job.name} gives {len(result)} results where the graph has {wanted}{hint}"
        )
    return recording_of(result, job.request)


def generated_code(job: Job) -> Reply:
    with job.compiling() as graph:
        code = job.adapter.generate(graph)
    if code is None:
        raise UnavailableError(f"{job.name} does not show what it generates")
    return {"code": code}, []


def record_stages(job: Job) -> Reply:
    stages: list[Stage] = []
    try:
        with job.compiling() as graph:
            stages.extend(job.adapter.stages(graph))
    except CrashError as crash:
        if not stages:
            raise
        note = f"the passes end early, since {crash.stage or 'one'} fails: {crash.cause}"
        job.graph.notes.append(note)
    return stages_as_json(stages), []


def isolate(job: Job) -> Reply:
    with job.compiling() as graph:
        job.adapter.isolate(graph, job.request["launch"], Path(job.request["folder"]))
    return {}, []


def stage_value(job: Job) -> Reply:
    with job.compiling() as graph:
        return {}, [job.adapter.stage_value(graph, job.request["rewrites"], job.request["name"])]


def list_layers(job: Job) -> Reply:
    layers = job.adapter.layers(job.graph)
    return {"layers": [vars(layer) | {"parts": list(layer.parts)} for layer in layers]}, []


def spell_switch(job: Job) -> Reply:
    return {"setting": job.adapter.spell_switch(job.switch)}, []


def write(job: Job) -> Reply:
    path = Path(job.request["path"])
    try:
        data = job.adapter.write(job.graph, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return {"data": data and str(data)}, []


def write_repro(job: Job) -> Reply:
    """The right results and their bounds follow the inputs, in turns."""
    given = job.tensors[len(job.graph.inputs) :]
    data = job.adapter.write_repro(job.graph, Path(job.request["path"]), given[::2], given[1::2])
    return {"data": data and str(data)}, []


def reimport(job: Job) -> Reply:
    return {"text": job.adapter.reimport(job.graph, job.request["edit"], job.tensors)}, []


JOBS: dict[str, Callable[[Job], Reply]] = {
    **{job.__name__: job for job in (load, describe, choose, run, generated_code, write)},
    **{job.__name__: job for job in (record_stages, stage_value, list_layers, spell_switch)},
    **{job.__name__: job for job in (isolate, reimport, write_repro)},
    "import_graphs": lambda job: (job.adapter.import_graphs(job.request), []),
    "load_python": lambda job: (job.adapter.load_python(job.request), []),
    "run_opaque": lambda job: job.adapter.run_opaque(job.graph),
}


def answer(job: Job) -> Reply:
    header, tensors = JOBS[job.request["job"]](job)
    if "results" in job.request:
        header |= {"notes": job.graph.notes, "unchecked": job.graph.unchecked}
    return header, tensors
