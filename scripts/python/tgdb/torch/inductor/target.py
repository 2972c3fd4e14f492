"""torch.compile, as a target."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from ...target import CrashError, Graph, InputError, Layer, Result, Stage, Switch
from .. import execute, settings
from ..eager import PyTorchTarget
from ..tensors import same_bits, snapshot
from . import code, isolate, kernels, layers, one_build, switches
from .hooks import Observer, patched
from .provenance import Provenance
from .stages import SUFFIX, Recorder


class _Compile:
    def __init__(self, graph: Graph, device: str) -> None:
        self.unchecked = graph.unchecked
        self.program = execute.Program(graph, device)
        self.program.follow_history()
        for name in self.program.source.opened:
            self.unchecked[name] = "Inductor was given the ops that ran in it"
        self.options = self.program.source.options
        if self.program.true_gradients:  # which are eager's, on eager's random numbers
            self.options = {**self.options, "fallback_random": True}
        self.steps_off, self.edits = switches.without_steps(graph.disabled), graph.edits
        self.origins = Provenance(self.program.source.text, self.program.source.nodes)

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        """Inductor keeps its modules, so each compile also takes back the edits of the last."""

        def edited(original: Any, lowering: Any) -> Any:
            module = original(lowering)
            code.apply_edits(vars(module), self.edits)
            return module

        with contextlib.ExitStack() as stack:
            patched(stack, "torch._inductor.graph:GraphLowering", "compile_to_module", edited)
            try:
                yield
            except CrashError as crash:
                if "the edit of" in crash.detail:
                    message = crash.detail.rpartition("InputError: ")[2]
                    raise InputError(message.partition('\n  File "')[0]) from crash
                raise

    def watch(
        self,
        observer: Observer,
        call: Callable[[Any], Any] | None = None,
        off: Switch | None = None,
    ) -> Any:
        """Gives `call` the compiled function; by default, that is just called."""
        text = "\n".join(
            [self.steps_off, layers.text_of(off) if off is not None and off.layer else ""]
        )
        switch = layers.switched_off(text) if text.strip() else None
        with observer.watching(), self._editing():
            return execute.call_compiled(
                call or self.program.call,
                self.program.function,
                self.options,
                self.unchecked,
                switch,
            )

    def traced(self, function: Any, observer: Observer) -> Result:
        """Runs it a second time, to watch its kernels. That also shows whether it varies."""
        result, buffers = self.program.call(function), {}
        result[:] = snapshot(result)
        with contextlib.suppress(Exception):
            buffers = kernels.buffers_of_values(observer)
        tracer = kernels.Tracer(observer, set(buffers))
        self.program.rewind()
        with tracer.tracing():
            again = self.program.call(function)
        first, second = ([*run, *run.stray_writes.values()] for run in (result, again))
        result.varies = len(first) != len(second) or not all(map(same_bits, first, second))
        found = {} if result.varies else kernels.values_in(tracer, buffers)
        result.values = {name: captured.tensor for name, captured in found.items()}
        result.kernels = {name: captured.kernel for name, captured in found.items()}
        result.nearly_stored = kernels.nearly_stored(observer)
        return result

    def recorded(self, kept: int = 0) -> Recorder:
        record = Recorder(self.origins, kept)
        with contextlib.suppress(CrashError):  # what came before the crash is of use
            self.watch(record)
        return record

    def launches(self, record: Recorder, before: Callable[[code.Launch, Any], None]) -> list[Any]:
        """Those of a second call, since the first may tune its kernels."""
        tracers = []

        def call(function: Any) -> None:
            self.program.call(function)
            self.program.rewind()
            tracers.append(tracer := kernels.Tracer(record, set()))
            tracer.before_launch = before
            with tracer.tracing():
                self.program.call(function)

        with contextlib.suppress(CrashError):  # what came before the crash is of use
            self.watch(record, call)
        return tracers[0].launches if tracers else []

    def buffer_named(self, name: str) -> Any:
        observer = Observer(self.origins)

        def call(function: Any) -> kernels.Tracer:
            function(*self.program.inputs)
            self.program.rewind()
            tracer = kernels.Tracer(observer, {name})
            with tracer.tracing():
                function(*self.program.inputs)
            return tracer

        captured = collections.ChainMap(*self.watch(observer, call).calls)
        if name not in captured:
            raise InputError(f"no value or buffer is named '{name}'")
        return captured[name].tensor


def _replays_cuda_graphs(options: Mapping[str, Any]) -> bool:
    modes = ("reduce-overhead", "max-autotune")
    return options.get("mode") in modes or bool(options.get("triton.cudagraphs"))


def product_error(options: Mapping[str, Any]) -> float:
    matmul = {"high": "tf32", "medium": "bf16"}.get(options.get("float32_matmul_precision", ""))
    return settings.product_error([matmul, options.get("cudnn_allow_tf32") and "tf32"])


class Inductor(PyTorchTarget):
    def run(self, graph: Graph, switched_off: Switch) -> Result:
        work = _Compile(graph, self.device)
        observer = Observer(work.origins)
        traces = graph.wants_values and not _replays_cuda_graphs(work.options)
        traces &= work.program.true_gradients is None  # a history has several compiles
        call = (lambda function: work.traced(function, observer)) if traces else None
        with one_build.building_together() if graph.is_one_build else contextlib.nullcontext():
            result: Result = work.watch(observer, call, switched_off)
        result.rules, result.product_error = observer.rules, product_error(work.options)
        result.is_guessed = result.shows_all_stored = True
        return result

    def stages(self, graph: Graph) -> Iterator[Stage]:
        work = _Compile(graph, self.device)
        launches = work.launches(record := Recorder(work.origins), lambda *_: None)
        for last in record.generated[-1:]:
            record.changes[-1].kernels = last.launched(launches) or [*last.kernels.values()]
            record.changes[-1].buffers = last.buffers
        yield from record.changes

    def isolate(self, graph: Graph, launch: int, folder: Path) -> None:
        work, numbers = _Compile(graph, self.device), itertools.count()
        record = Recorder(work.origins)

        def save(own: code.Launch, frame: Any) -> None:
            if next(numbers) == launch:
                isolate.save(own, frame, record.generated[-1].launched([own])[0].source, folder)

        work.launches(record, save)

    def generate(self, graph: Graph) -> str:
        work = _Compile(graph, self.device)
        observer = Observer(work.origins)
        work.watch(observer)
        return kernels.generated_text(observer) or "# Inductor made no code for this graph\n"

    def stage_value(self, graph: Graph, count: int, name: str) -> Any:
        work = _Compile(graph, self.device)
        if not name.endswith(SUFFIX):
            return work.buffer_named(name)
        record = work.recorded(count)
        work.program.rewind()
        inputs = [x.node.hint if isinstance(x, torch.SymInt) else x for x in record.inputs]
        with torch.no_grad():
            return next(iter(execute.result_tensors(record.evaluate(name, inputs))), None)

    def layers(self, graph: Graph) -> list[Layer]:
        return layers.layers_of(_Compile(graph, self.device).recorded(), self.device)

    def spell_switch(self, switched_off: Switch) -> str:
        return layers.text_of(switched_off)
