"""The worker's jobs that run a graph."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from ..bridge.channel import Reply, Request, Tensors
from ..errors import CrashError, InputError, headline
from . import execute
from .inductor import kernels, layers
from .inductor.hooks import Observer
from .inductor.provenance import Provenance
from .inductor.stages import SUFFIX, Recorder
from .tensors import same_bits, snapshot


class _Job:
    def __init__(self, request: Request, tensors: Tensors) -> None:
        for name in request["ops"]:
            execute.find_op(name)
        self.request = request
        self.notes: list[str] = []
        self.program = execute.Program(
            request["source"], request["device"], tensors, request["compiles"]
        )
        self.function, self.inputs = self.program.prepare()

    def origins(self) -> Provenance:
        return Provenance(self.request["source"], self.request["nodes"])

    def compiled(self, call: Callable[[Any], Any], observer: Observer) -> Any:
        request = self.request
        with observer.watching():
            return execute.call_compiled(
                call,
                self.function,
                request["options"],
                self.notes,
                layers.switched_off(request["switch"]) if request["switch"] else None,
            )

    def outcome_of(self, function: Any) -> Reply:
        """The function's results, the storages in `written`, and one that it should not write."""
        results, storages = function(*self.inputs), self.program.storages
        changed = [k for k in self.program.changed() if k not in self.request["written"]][:1]
        finals = [storages[place] for place in [*self.request["written"], *changed]]
        header = {"owners": execute.owners(results, storages), "changed": changed}
        return header, execute.result_tensors([results, finals])

    def captured_outcome_of(self, function: Any, observer: Observer) -> Reply:
        """Runs it a second time, to watch its kernels. That also shows whether it varies."""
        header, results = self.outcome_of(function)
        results, buffers = snapshot(results), {}
        with contextlib.suppress(Exception):
            buffers = kernels.buffers_of_values(observer)
        tracer = kernels.Tracer(observer, set(buffers))
        self.program.rewind()
        with tracer.tracing():
            _, again = self.outcome_of(function)
        header["varies"] = len(again) != len(results) or not all(map(same_bits, results, again))
        values = {} if header["varies"] else kernels.values_in(tracer, buffers)
        header["captured"] = [[value, captured.kernel] for value, captured in values.items()]
        header["nearly_stored"] = kernels.nearly_stored(observer)
        return header, [*results, *(captured.tensor for captured in values.values())]

    def recorded(self, kept: int = 0) -> Recorder:
        record = Recorder(self.origins(), kept)
        with contextlib.suppress(CrashError):  # what came before the crash is of use
            self.compiled(lambda function: function(*self.inputs), record)
        return record


def _replays_cuda_graphs(options: dict[str, Any]) -> bool:
    modes = ("reduce-overhead", "max-autotune")
    return options.get("mode") in modes or bool(options.get("triton.cudagraphs"))


def run(request: Request, tensors: Tensors) -> Reply:
    job = _Job(request, tensors)
    if not request["compiles"]:
        return execute.call_eagerly(job.outcome_of, job.function)  # type: ignore[no-any-return]
    observer = Observer(job.origins())
    if request["captures"] and not _replays_cuda_graphs(request["options"]):
        header, results = job.compiled(lambda f: job.captured_outcome_of(f, observer), observer)
    else:
        header, results = job.compiled(job.outcome_of, observer)
    rules = "".join(f"{rule}\n" for rule in sorted(observer.rules))
    return header | {"notes": job.notes, "rules": rules}, results


def generated_code(request: Request, tensors: Tensors) -> Reply:
    job = _Job(request, tensors)
    observer = Observer(job.origins())
    job.compiled(lambda function: function(*job.inputs), observer)
    code = kernels.generated_text(observer) or "# Inductor made no code for this graph\n"
    return {"code": code, "notes": job.notes}, []


def record_stages(request: Request, tensors: Tensors) -> Reply:
    job = _Job(request, tensors)
    record = job.recorded()
    changes = [vars(change) for change in record.all_changes()]
    return {"changes": changes, "kernels": record.kernels(), "notes": job.notes}, []


def _buffer_named(job: _Job, name: str) -> Any:
    observer = Observer(job.origins())

    def call(function: Any) -> kernels.Tracer:
        function(*job.inputs)
        job.program.rewind()
        tracer = kernels.Tracer(observer, {name})
        with tracer.tracing():
            function(*job.inputs)
        return tracer

    captured = job.compiled(call, observer).captured
    if name not in captured:
        raise InputError(f"no value or buffer is named '{name}'")
    return captured[name].tensor


def stage_value(request: Request, tensors: Tensors) -> Reply:
    job, name = _Job(request, tensors), request["name"]
    if not name.endswith(SUFFIX):
        return {}, [_buffer_named(job, name)]
    record = job.recorded(request["rewrites"])
    job.program.rewind()
    inputs = [x.node.hint if isinstance(x, torch.SymInt) else x for x in record.inputs]
    with torch.no_grad():
        return {}, execute.result_tensors(record.evaluate(name, inputs))[:1]


def list_layers(request: Request, tensors: Tensors) -> Reply:
    return {"layers": layers.layers_of(_Job(request, tensors).recorded(), request["device"])}, []


def spell_switch(request: Request, tensors: Tensors) -> Reply:
    return {"setting": layers.text_of(request["switch"])}, []


def run_opaque(request: Request, tensors: Tensors) -> Reply:
    if request["device"] == "cuda" and not torch.cuda.is_available():
        request = {**request, "device": "cpu"}
    job, op = _Job(request, tensors), execute.find_op(request["ops"][0])
    try:
        with torch.no_grad():
            results = execute.result_tensors(job.function(*job.inputs))
    except Exception as error:
        raise InputError(f"eager raises {headline(error)}") from error
    given = [result for result in results if result is not None]
    header = {"is_undetermined": execute.is_undetermined(op)}
    return header, [result.zero_() if "empty" in op.name() else result for result in given]


JOBS = (run, generated_code, record_stages, stage_value, list_layers, spell_switch, run_opaque)
