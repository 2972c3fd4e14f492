"""Each call of a graph that a backend has compiled, held against that graph as Dynamo made it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...errors import UnavailableError, headline
from ...live.link import Header, link, settings
from .. import subclasses
from ..execute import owners
from ..inductor import setup
from ..read.capture import Capture, active_autocast, capture_of, with_state_as_inputs
from ..read.writer import write_graph
from ..record import compiled as logged
from ..regions.constructs import Construct
from ..settings import unsaved
from ..tensors import is_held, leaves, same_bits, storage_key
from . import compiles, draws, functions, gpu, history, other_backends, stops
from .backward import watch_backward
from .context import Call, Mode, aside, current, generator_states, having, note_graph
from .foreign.rehearsal import rehearsing
from .isolation import can_fork
from .launches import Launches, run_unseen
from .listing import listing_of
from .loans import lend
from .originals import Holding, Originals, RefusingWrites
from .recording import Recording, Results, as_result, last_writers
from .truth import Trace, Truth, trace_of

_TRACES_KEPT = 8  # for each graph


def _copy_of(module: Any) -> Any:
    """A backend may change the graph that it gets, and those inside it."""
    graph = torch.fx.Graph()
    graph.output(graph.graph_copy(module.graph, {}))
    copy = torch.fx.GraphModule(module, graph)
    for name, child in list(copy.named_children()):
        if isinstance(child, torch.fx.GraphModule):
            setattr(copy, name, _copy_of(child))
    return copy


def _signature(capture: Capture) -> Any:
    """All that a trace of it depends on, unless it reads numbers from tensors."""
    inputs = capture.all_inputs()
    memory = [storage_key(x) if torch.is_tensor(x) else None for x in inputs]
    layouts = [
        (x.dtype, x.device, x.shape, x.stride(), x.storage_offset()) if torch.is_tensor(x) else x
        for x in inputs
    ]
    sharing = list(map({key: place for place, key in enumerate(memory)}.get, memory))
    modes = (capture.trainable, [*capture.gradients], capture.overwritten, capture.differentiated)
    held = list(map(is_held, inputs))
    floats = [inputs[place].item() for place in capture.floats]
    forms = capture.forms, subclasses.forms_of(capture.given_gradients())
    settings = capture.autocast, bool(capture.decompositions)
    return repr((layouts, sharing, held, floats, modes, forms, settings))


def _reads_data(module: Any, capture: Capture) -> bool:
    """Beyond its signature. Indexing has such a tag for the sake of masks alone."""
    tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    inputs = list(module.graph.find_nodes(op="placeholder"))
    floats = {inputs[place] for place in capture.floats}

    def reads(node: Any) -> bool:
        if isinstance(node.target, Construct):
            return node.target.finds_sizes()
        if node.target is torch.ops.aten.index.Tensor:
            kinds = [getattr(x.meta.get("val"), "dtype", None) for x in node.args[1] if x]
            return not {*kinds} <= {torch.int32, torch.int64}
        is_tagged = tags & set(getattr(node.target, "tags", ()))
        return bool(is_tagged) and not (node.args and floats.issuperset(leaves(node.args)))

    return any(map(reads, module.graph.nodes))


def _check_is_plain(value: Any) -> None:
    if isinstance(value, (list, tuple, torch.ScriptObject)):
        raise UnavailableError(f"tgdb cannot hold an input that is a {type(value).__name__}")
    if torch.is_tensor(value) and (
        torch._C._dispatch_keys(value).has(torch._C.DispatchKey.Python)
        or torch._C._functorch.is_functorch_wrapped_tensor(value)
    ):
        raise UnavailableError(f"tgdb cannot hold a {type(value).__name__} or a transformed tensor")


def _write(capture: Capture, path: Path) -> str | None:
    with contextlib.suppress(UnavailableError):
        aside(lambda: rehearsing()(write_graph)(capture, path))
        return str(path)
    return None


class CompiledGraph:
    def __init__(self, module: Any, keywords: Mapping[str, Any]) -> None:
        self.module, self.state = with_state_as_inputs(_copy_of(module))
        self.blank = capture_of(self.module, keywords)
        self.unsaved = unsaved(keywords)
        self.traces: dict[Any, Trace] = {}
        # A trace with symbols runs on fake tensors, and so never shows that it writes to one.
        self.holding = Holding.NOTHING if self.blank.finds_sizes else Holding.LEAVES
        self.saved_inputs: list[Any] = []  # see Originals.watch
        self.kept_draws: set[int] = set()
        self.first_shapes: list[Sequence[int]] | None = None
        # For the prompt.
        self.compiled: Any = None
        self.settings, self.backend = keywords.get("options"), keywords.get("backend")
        self.record: Callable[[], compiles.Record] = compiles.Record
        self.namespaces: dict[int, dict[str, Any]] = {}  # of its generated modules

    def copy_of_module(self) -> Any:
        return _copy_of(self.module)

    def _traced(self, capture: Capture, originals: Originals) -> Any:
        while any(map(is_held, capture.inputs)):
            with contextlib.suppress(UnavailableError), RefusingWrites(capture.inputs):
                return trace_of(capture)
            self.holding = Holding(max(self.holding - 1, 0))
            originals.narrow(self.holding)
        return trace_of(capture)

    def truth(
        self, capture: Capture, originals: Originals, launches: Sequence[Launches] = ()
    ) -> Truth:
        """The inputs of `capture` are the values of `originals`."""
        seeds = [seed for one in launches for seed in one.seeds]
        own = dataclasses.replace(capture, lost={}, decompositions=seeds and draws.decompositions())
        if not own.finds_sizes:  # a trace for these sizes alone is far quicker
            own.has_symbols, own.dynamic = False, [set() for _ in own.dynamic]
        trace = self.traces.get(_signature(own))
        if not trace:
            module = self._traced(own, originals)
            if seeds:
                draws.take_from_seeds(module.graph, self.kept_draws)
            trace = Trace(module)
            if not _reads_data(module, own) and not own.lost:
                recent = list(self.traces.items())[-_TRACES_KEPT:]
                self.traces = dict(recent) | {_signature(own): trace}
        return Truth(trace, own, seeds, [state for one in launches for state in one.states])

    def save(self, capture: Capture | None, folder: Path) -> Header:
        """For a replay: the compiler's setup, and any call with its symbols and random ops."""
        saved: Header = aside(lambda: setup.of_this_process(self.unsaved))
        return saved | {"graph": capture and _write(capture, folder / "graph.tg")}

    def wrap(self, compiled: Callable[..., Any]) -> Callable[..., Any]:
        self.compiled = compiled

        def call(*inputs: Any) -> Any:
            if current.mode in (Mode.EAGER_GRAPHS, Mode.UNCOMPILED):
                return functions.run_eagerly(self.module, [*inputs, *self.state])
            if current.mode is Mode.UNSEEN:
                return run_unseen(lambda: compiled(*inputs), inputs)
            with functions.as_a_call(self.module, self.blank.label) as own:
                return GraphCall(self, own, [*inputs, *self.state]).run(lambda: compiled(*inputs))

        vars(call).update((k, v) for k, v in vars(compiled).items() if "torchdynamo" not in k)
        return call


class GraphCall:
    """The forward pass of one call, and what its backward pass will need."""

    def __init__(self, graph: CompiledGraph, call: Call, inputs: list[Any]) -> None:
        self.graph, self.call, self.inputs = graph, call, inputs
        call.backend = graph.backend
        self.launches = Launches(call.site())
        self.start = generator_states()
        self.capture = graph.blank.unwrapped(inputs)
        self.plain_inputs, self.capture.inputs = self.capture.inputs, []
        self.capture.autocast = active_autocast()
        self.capture.trainable = [
            place
            for place, value in enumerate(inputs)
            if torch.is_tensor(value) and value.requires_grad and torch.is_grad_enabled()
        ]
        self.leaves = [place for place in self.capture.trainable if inputs[place].is_leaf]
        self.earlier_shapes = graph.first_shapes
        if graph.first_shapes is None:
            graph.first_shapes = history.shapes_of(self.plain_inputs)
        self.originals = Originals([], Holding.NOTHING)
        self.is_released = False
        self.versions: dict[int, Any] = {}  # of the inputs, as the forward pass has left them
        self.is_repeat = False  # that the prompt has asked for
        self.record: compiles.Record | None = None  # unless it is the graph's
        self.logged: logged.Pass | None = None  # under `tgdb record`

    def again(self, inputs: list[Any]) -> GraphCall:
        second = GraphCall(self.graph, self.call, inputs)
        second.is_repeat, second.start = True, self.start
        second.capture.autocast = self.capture.autocast
        return second

    def _stages(self, launches: Launches, recording: Recording) -> Header:
        record, is_backward = self.record or self.graph.record(), launches is not self.launches
        assert recording.listing
        return record.as_json(is_backward, launches.log, recording.listing)

    def truth(self, capture: Capture, *later: Launches) -> Truth:
        if self.is_released:
            raise UnavailableError("an earlier one has freed what the forward pass saved")
        launches = [self.launches, *later]
        truth = self.graph.truth(capture, self.originals, launches)
        if truth.trace.is_random and any(one.is_blind for one in launches):
            raise UnavailableError("its code does not show which random numbers it draws")
        truth.states = truth.states or [self.start]
        truth.foreign = [call for one in launches for call in one.foreign]
        for call in self.launches.foreign:
            call.has_passed = bool(later)
        return truth

    def release(self) -> None:
        """Once no backward pass can follow. The program may keep its loss, and with that this."""
        self.originals = Originals([], Holding.NOTHING)
        self.capture.inputs, self.launches.buffers, self.launches.foreign = [], [], []
        self.is_released = True

    def _forward_capture(self) -> Capture:
        """Autograd refuses a write to a leaf, which each input of a trace is."""
        return dataclasses.replace(self.capture, trainable=self.leaves)

    def save(self, capture: Capture, folder: Path, is_recorded: bool = False) -> Header:
        """What a replay of one of its passes needs, but for a graph that a recording has given."""
        is_random = bool(self.launches.seeds or self.launches.states)
        needs_graph = capture.has_symbols or is_random or not is_recorded
        with contextlib.suppress(RuntimeError):  # a kernel may have left its device unusable
            aside(self.originals.recover)
        saved = self.graph.save(capture if needs_graph else None, folder)
        if capture.gradients:
            saved["forward"] = _write(self._forward_capture(), folder / "forward.tg")
        versions = self.versions if capture.gradients else {}
        told = history.describe(self.earlier_shapes, self.capture.inputs, versions)
        return saved | told | {"is_training": bool(self.capture.trainable)}

    def crash_files(self, truth: Truth, folder: Path) -> Header:
        """If a pass kills the process, this is all that tgdb has of it."""
        with contextlib.suppress(Exception):  # it fails again after the pass, and is then reported
            listing = listing_of(truth, {}, keeps_random_ops=True)
            data = self.originals.save(listing.data(truth), folder)
            return {"graph": listing.write(folder), "data": data}
        return {}

    def _prepare(self, folder: Path) -> None:
        for value in self.plain_inputs:
            _check_is_plain(value)
        self.originals = Originals(self.plain_inputs, self.graph.holding)
        self.capture.inputs = self.originals.values
        try:
            truth = self.graph.truth(self._forward_capture(), self.originals)
        except Exception:  # it fails again after the call, and is then reported
            self.originals.narrow(Holding.NOTHING)
            self.originals.watch()
            return
        self.launches.held = {storage_key(x) for x in self.capture.inputs if is_held(x)}
        if self.call.is_judged or not truth.trace.plans:
            self.graph.saved_inputs = self.originals.watch()
            self.launches.files = self.crash_files(truth, folder)

    def _recording(self, outputs: list[Any], folder: Path) -> Recording:
        self.originals.recover()
        writers = last_writers(self.launches.buffers)
        changed = [
            as_result(now, writers) if torch.is_tensor(now) and not same_bits(now, old) else None
            for now, old in zip(self.plain_inputs, self.capture.inputs)
        ]
        memory = {place: x for place, x in enumerate(self.plain_inputs) if torch.is_tensor(x)}
        results = Results(
            [as_result(x, writers) for x in outputs], changed, owners(outputs, memory)
        )
        truth = self.truth(self._forward_capture())
        return Recording(truth, self.launches.buffers, results, folder)

    def _wrong_requires_grad(self, outputs: list[Any]) -> str | None:
        nodes = leaves(self.graph.module.graph.output_node().args[0])
        for place, (node, output) in enumerate(zip(nodes, outputs)):
            example: Any = getattr(node, "meta", {}).get("example_value")
            if torch.is_tensor(example) and example.requires_grad != output.requires_grad:
                return f"output {place} has requires_grad={output.requires_grad}, unlike in eager"
        return None

    def tell(
        self,
        recording: Recording,
        launches: Launches,
        capture: Capture,
        mismatch: str | None = None,
    ) -> None:
        logs = self.logged and (self.logged.backward() if capture.gradients else self.logged)
        if logs and self.call.is_only_logged and not mismatch and recording.pairs_as_before():
            logs.write(recording, {})
            return
        site = launches.site
        about = {"site": site, "kernels": launches.count, "mismatch": mismatch}
        about |= {"is_own_compiler": launches.has_inductor, "label": self.graph.blank.label}
        about["key"] = f"{os.getpid()} {id(self.graph)} {site['phase']}"
        save = functools.partial(self.save, capture, is_recorded=True)
        stages = functools.partial(self._stages, launches, recording)
        self.graph.namespaces |= {id(x.namespace): x.namespace for x in launches.log}
        about["is_repeat"] = self.is_repeat
        while True:
            try:
                header, data = aside(recording.message)
                if settings().is_interactive:
                    stops.lend_buffers(launches, header, data)
                loan = lend(data)
            except Exception as error:
                self.call.tell_unchecked(
                    "the backward pass" if capture.gradients else "a graph", error
                )
                return
            answer = link().tell(header | about, loan, save, stages)
            if recording.is_settled_by(answer):
                if logs:
                    logs.write(recording, answer)
                failure = "again" in answer and stops.run_again(self, capture, answer["again"])
                if not failure:
                    return
                about |= {"is_repeat": True, "failure": failure}

    def run(self, compiled: Callable[[], Any]) -> Any:
        if not self.call.is_judged and not self.call.is_only_logged:
            return run_unseen(compiled, self.inputs)
        self.logged = logged.Pass(self.plain_inputs) if settings().recording else None
        with link().scratch() as folder:
            try:
                aside(lambda: self._prepare(folder))
            except Exception as error:
                self.call.tell_unchecked("a graph", error)
                return run_unseen(compiled, self.inputs)
            with watch_backward(self) as watcher:
                result = self._launch(compiled)
                watcher.outputs = outputs = leaves(result)
            try:
                recording = aside(lambda: self._recording(subclasses.flattened(outputs), folder))
            except Exception as error:
                self.call.tell_unchecked("a graph", error)
            else:
                mismatch = self._wrong_requires_grad(outputs)
                self.tell(recording, self.launches, self._forward_capture(), mismatch)
                if self.logged:
                    self.logged.mark_results(recording, outputs, self.plain_inputs)
        self.versions = history.versions_of(self.plain_inputs) if self.capture.trainable else {}
        self.inputs = (
            self.plain_inputs
        ) = []  # the backward pass must not keep the program's tensors alive
        return result

    def _launch(self, compiled: Callable[[], Any]) -> Any:
        self.launches.note_activity()
        try:
            with having(launches=self.launches):
                return compiled()
        except Exception as error:
            self.call.compiler_error = error
            self.call.failing_graph = functools.partial(self.save, self._forward_capture())
            raise
        finally:
            link().note_activity(None)


def _keywords_of(backend: Any) -> dict[str, Any]:
    """As torch.compile would have been given them."""
    while hasattr(backend, "_torchdynamo_orig_backend"):
        backend = backend._torchdynamo_orig_backend
    if isinstance(backend, torch._TorchCompileInductorWrapper):
        return {"options": backend.config, "dynamic": backend.dynamic}
    return {"backend": other_backends.name_of(backend)}


@contextlib.contextmanager
def _recorded_too(
    graph: CompiledGraph, backend: Callable[[Any], Any], module: Any
) -> Iterator[None]:
    """Around the program's own compile."""
    is_wanted = settings().is_interactive and not graph.backend
    if is_wanted and can_fork():
        graph.record = functools.cache(compiles.recorded_in_fork(lambda: backend(module)))
    copy = _copy_of(module) if is_wanted and not can_fork() else None
    yield
    if copy:
        record = compiles.recorded(lambda: backend(copy))
        graph.record = lambda: record


def _compile(
    backend: Callable[[Any], Any], module: Any, examples: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if current.is_in_backend or functions.is_pytorchs_own():
        return backend(module)
    if current.skips_backends:
        note_graph(is_new=True)
        return lambda *inputs: functions.run_eagerly(module, inputs)
    call = current.call
    try:
        graph = aside(lambda: CompiledGraph(module, keywords))
    except Exception as error:
        link().tell_unchecked("a graph", f"tgdb cannot copy it: {headline(error)}")
        return backend(module)
    gpu.prepare(examples)
    functions.note_compile()
    guard: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
    if call:
        call.backend = graph.backend
        guard = other_backends.leaving_inputs_alone(call, examples) if graph.backend else guard
    link().note_activity(call.site() if call else None)
    try:
        with (
            guard,
            _recorded_too(graph, backend, module),
            having(is_in_backend=True, mode=Mode.UNSEEN),
        ):
            compiled = backend(module)
    except Exception as error:
        if call:
            call.compiler_error = error
            call.failing_graph = _saver_of_examples(graph, examples)
        raise
    finally:
        link().note_activity(None)
    # Then Dynamo is all there is to judge. Any other backend may have edited the module.
    is_eager = graph.backend == "eager" and getattr(compiled, "__self__", None) is module
    return compiled if is_eager else graph.wrap(compiled)


def _saver_of_examples(graph: CompiledGraph, examples: Sequence[Any]) -> Callable[[Path], Header]:
    inputs = [x.node.hint if isinstance(x, torch.SymInt) else x for x in examples] + graph.state
    capture = dataclasses.replace(graph.blank.unwrapped(inputs), autocast=active_autocast())
    is_training = torch.is_grad_enabled() and any(getattr(x, "requires_grad", 0) for x in inputs)
    return lambda folder: graph.save(capture, folder) | {"is_training": is_training}


def dynamo_backend(original: Callable[..., Any], output: Any, module: Any, examples: Any) -> Any:
    keywords = _keywords_of(output.compiler_fn)
    if output.export:
        return original(output, module, examples)
    return _compile(lambda own: original(output, own, examples), module, examples, keywords)


def direct_compile(original: Callable[..., Any], module: Any, *args: Any, **more: Any) -> Any:
    """For a program that hands Inductor an FX graph itself."""
    examples = args[0] if args else more["example_inputs_"]
    if (more.get("config_patches") or {}).get("aot_inductor.output_path") or _is_ahead_of_time():
        return original(module, *args, **more)
    keywords = {"options": more.get("config_patches")}
    return _compile(lambda own: original(own, *args, **more), module, examples, keywords)


noted_replacement = setup.noted_replacement


def _is_ahead_of_time() -> bool:
    return bool(torch._inductor.virtualized.V.aot_compilation)
