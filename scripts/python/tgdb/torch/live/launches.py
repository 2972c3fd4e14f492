"""What the kernels of Inductor's generated code write, and which random numbers they draw.

Nothing here depends on having seen the compile, so it works the same when that came from a cache.
"""

from __future__ import annotations

import contextlib
import dataclasses
import linecache
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from ...live.link import Header, link, settings
from ..inductor import isolate
from ..inductor.code import BUFFER, Launch, kernel_called_in
from ..inductor.kernels import seconds_when_idle
from ..tensors import autograd_nodes, held, leaves, same_bits, snapshot, storage_key
from .buffers import Buffer, copied
from .context import Mode, current, generator_states, having, set_generator_states
from .draws import NotedStates
from .foreign.calls import KernelCall
from .native import kernels as native

_LEFT_OUT = "tgdb leaves this out"  # a key in the metadata of autograd's nodes
_GENERATED = "torch._inductor.runtime.compile_tasks."  # starts the name of each such module
_SEEDS = re.compile(r"randint\.low_out\(-9223372036854775808,|prims\.inductor_seeds")
_PRODUCTS = ("extern_kernels.mm", "extern_kernels.bmm", "extern_kernels.convolution")


def fingerprint(tensor: torch.Tensor) -> Any:
    """The same for a tensor and for any rearrangement of it."""
    order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    data = tensor.detach().permute(order).contiguous().view(-1)
    words = {1: torch.uint8, 2: torch.int16}.get(data.element_size(), torch.int32)
    total = int(data.view(words).sum(dtype=torch.int64)) if len(data) else 0
    return data.dtype, data.numel(), total


def _is_transposed(tensor: torch.Tensor) -> bool:
    return bool(tensor.dim() > 1 and tensor.mT.is_contiguous() and not tensor.is_contiguous())


@dataclasses.dataclass
class Launches:
    """Of one pass, forward or backward, through one graph."""

    site: Header
    files: Header = dataclasses.field(default_factory=dict)  # for tgdb to read after a crash
    buffers: list[Buffer] = dataclasses.field(default_factory=list)
    held: set[Any] = dataclasses.field(default_factory=set)  # storages that it only reads
    count: int = 0
    log: list[Launch] = dataclasses.field(default_factory=list)  # of those from Python
    foreign: list[KernelCall] = dataclasses.field(default_factory=list)
    seeds: list[torch.Tensor] = dataclasses.field(default_factory=list)  # of Inductor's own draws
    # The states of the generators before each library call that drew from them.
    states: list[list[torch.Tensor]] = dataclasses.field(default_factory=list)
    # Of a backward pass: the dtypes and sizes of the forward pass's buffers, and the fingerprints
    # of those of its own inputs that may be one.
    earlier_kinds: set[Any] = dataclasses.field(default_factory=set)
    given: set[Any] = dataclasses.field(default_factory=set)
    has_inductor: bool = False
    is_blind: bool = False  # the launches of some of its code were not seen

    def note_activity(self, kernel: str = "") -> None:
        link().note_activity(self.site, kernel=kernel, launch=len(self.log) - 1, **self.files)

    def copies_of(self, inputs: list[Any]) -> list[Any]:
        is_read = [torch.is_tensor(x) and storage_key(x) in self.held for x in inputs]
        return snapshot([held(x) if own else x for x, own in zip(inputs, is_read)])

    def last_writer(self, tensor: torch.Tensor) -> str:
        key = storage_key(tensor)
        return next((x.kernel for x in reversed(self.buffers) if key and x.memory == key), "")

    def note_buffers(
        self,
        kernel: str,
        buffers: Sequence[tuple[str, torch.Tensor]],
        seen: dict[Any, Buffer],
        lacks_bias: bool,
        are_seeds: bool,
    ) -> None:
        """After a launch, of those that it was given. `seen` has their last copies."""
        self.count += 1
        for name, buffer in buffers:
            key = (storage_key(buffer), buffer.storage_offset(), buffer.shape, buffer.dtype)
            if key not in seen or not same_bits(seen[key].tensor, buffer):
                copy = copied(kernel, buffer, memory=key[0], origin=(self.count, name))
                copy.lacks_bias, seen[key] = lacks_bias, copy
                copy.is_transposed = _is_transposed(buffer) and not copy.is_from_library()
                self.buffers.append(copy)
            if buffer.dtype == torch.int64 and are_seeds:
                self.seeds.append(seen[key].at_home())

    def note_draws(self, kernel: str, before: list[Any], are_seeds: bool) -> list[Any]:
        """After a launch. Gives the states of the generators, as `before` has them from earlier."""
        states = generator_states()
        if not are_seeds and not all(map(torch.equal, before, states)):
            self.states.append(NotedStates(before, kernel))
        return states

    def _after_call(self, line: str, kernel: str, variables: Any, seen: dict[Any, Any]) -> None:
        lacks_bias = kernel in _PRODUCTS and ("bias=" not in line or "bias=None" in line)
        buffers = [
            (name, buffer)
            for name in dict.fromkeys(BUFFER.findall(line))
            for buffer in leaves(variables.get(name))
            if isinstance(buffer, torch.Tensor) and buffer.layout == torch.strided
        ]
        self.note_buffers(kernel, buffers, seen, lacks_bias, bool(_SEEDS.search(line)))

    def _before(self, launch: Launch, frame: Any) -> None:
        self.log.append(launch)
        wanted = settings().isolation or {}
        here = self.site | {"kernel": launch.kernel, "launch": len(self.log) - 1}
        if wanted and wanted["place"].items() <= here.items():
            isolate.save(launch, frame, wanted.get("source"), Path(wanted["folder"]))
            if wanted.get("ends"):
                link().leave()
        self.note_activity(launch.kernel)
        launch.seconds = -seconds_when_idle() if settings().is_interactive else 0

    def _follow(self, frame: Any, *_: Any) -> Any:
        """Steps through one function of the generated code."""
        if not str(frame.f_globals.get("__name__")).startswith(_GENERATED):
            return None
        line, kernel, states = "", "", generator_states()
        seen: dict[Any, Any] = {}

        def step(frame: Any, event: str, _: Any) -> Any:
            nonlocal line, kernel, states
            if kernel and settings().is_interactive:
                self.log[-1].seconds += seconds_when_idle()
            if kernel and event != "exception":
                self._after_call(line, kernel, frame.f_locals, seen)
                states = self.note_draws(kernel, states, bool(_SEEDS.search(line)))
            line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
            kernel = kernel_called_in(line) if event == "line" else ""
            if kernel:
                self._before(Launch(kernel, line.strip(), frame.f_globals), frame)
            return frame.f_trace  # its own name would make a cycle, which kept the copies alive

        return step

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self._follow)
        try:
            yield
        finally:
            sys.settrace(before)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The block runs code that Inductor has generated."""
        count = self.count
        yield
        self.has_inductor, self.is_blind = True, self.is_blind or self.count == count


def run_unseen(compiled: Callable[[], Any], inputs: Sequence[Any]) -> Any:
    """For a call that is left out, or already reported. Nor is its backward pass missed."""
    first = torch.autograd._get_sequence_nr()
    with having(mode=Mode.UNSEEN):
        result = compiled()
    for node in autograd_nodes([*leaves(result), *inputs], first):
        node.metadata[_LEFT_OUT] = True
    return result


def _is_left_out() -> bool:
    node = torch._C._current_autograd_node()
    return node is not None and _LEFT_OUT in node.metadata


def traced_call(original: Callable[..., Any], graph: Any, inputs: Any) -> Any:
    launches: Launches | None = current.launches
    if not launches:
        if current.mode is Mode.COMPILED and not _is_left_out():
            link().tell_unchecked(
                "some of Inductor's code", "it ran outside the calls that tgdb saw"
            )
        return original(graph, inputs)
    kinds = launches.earlier_kinds
    launches.given |= {
        fingerprint(x) for x in inputs if torch.is_tensor(x) and (x.dtype, x.numel()) in kinds
    }
    libraries = native.compiled_here() if graph.fx_kwargs.get("cpp_wrapper") else []
    with launches.running(), launches.tracing(), native.listening(launches, libraries):
        return original(graph, inputs)


def observed_cuda_graph(original: Callable[..., Any], code: Any, *args: Any, **more: Any) -> Any:
    """A replay shows only its results, so the same kernels are also launched one by one."""
    replay = original(code, *args, **more)

    def call(inputs: list[Any]) -> Any:
        if settings().skips_cuda_graphs:
            return code(inputs)
        if not current.launches:
            return replay(inputs)
        tracer, states = sys.gettrace(), generator_states()
        sys.settrace(None)
        try:
            with current.launches.tracing():
                code(current.launches.copies_of(inputs))
            set_generator_states(states)
            for buffer in current.launches.buffers:
                buffer.memory = None
            current.launches.note_activity("the CUDA graph")
            with having(launches=None):
                return replay(inputs)
        finally:
            sys.settrace(tracer)

    return call
