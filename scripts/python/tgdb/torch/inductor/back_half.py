"""Each lowering, fusion and reuse of a buffer in one of Inductor's graphs, and its kernels."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ...target import Buffer, Kernel, Stage
from ..tensors import DTYPES
from . import code, switches
from .kernels import unboxed
from .lines import LineOwners
from .provenance import Provenance


def _size(size: Any) -> int:
    known = torch._inductor.virtualized.V.graph.sizevars.shape_env
    return int(size) if isinstance(size, int) else int(known.size_hint(size, allow_none=True) or 0)


def _type_of(buffer: Any) -> str:
    if not buffer.has_tensor_output():
        return "several tensors"
    return f"{DTYPES.get(buffer.get_dtype(), buffer.get_dtype())}{[*map(_size, buffer.get_size())]}"


def _kind_of(operation: Any) -> str:
    return type(getattr(operation, "data", operation)).__name__


def computes(op: Any) -> bool:
    is_op = isinstance(op, torch._ops.OpOverload)
    return is_op and not op.is_view and not op._schema.is_mutable and "reshape" not in op.name()


@dataclasses.dataclass
class Generated:
    """All that is left of it once the compile is over."""

    kernels: dict[str, Kernel]  # by the line that launches each
    buffers: list[Buffer]

    def launched(self, launches: Iterable[code.Launch]) -> list[Kernel]:
        """One for each real launch."""
        kernels = []
        for launch in launches:
            definition = code.definitions_of(launch.namespace).get(launch.kernel)
            plain = Kernel(launch.kernel, definition.source if definition else f"{launch.line}\n")
            own = dataclasses.replace(self.kernels.get(launch.line, plain), seconds=launch.seconds)
            own.source = code.edited_source(launch) or own.source
            own.levels, own.can_be_edited = code.levels_of(launch), bool(definition)
            kernels.append(own)
        return kernels


class BackHalf:
    """Its methods follow Inductor's, in order. Each step changes a few lines of the last text."""

    def __init__(
        self, origins: Provenance, lowering: Any, lines: list[str], add: Callable[[Stage], None]
    ) -> None:
        self.origins, self.lowering, self.lines, self.add = origins, lowering, lines, add
        self.places = {node: place for place, node in enumerate(lowering.module.graph.nodes)}
        self.started: list[Any] = []  # the loops since the last launch
        self.loops: dict[str, list[list[Any]]] = collections.defaultdict(list)  # by kernel, launch
        self.memory: dict[str, str] = {}  # by buffer: the first that had it

    def _name(self, owner: int | None) -> str:
        return "" if owner is None else self.origins.names[owner]

    def _step(
        self, stage: str, rule: str, node: str, lines: dict[int, str], is_optional: bool
    ) -> None:
        self.add(Stage(stage, "", rule, node, changed_lines=lines, is_optional=is_optional))
        for place, line in lines.items():
            self.lines[place] = line

    def lower(self, result: Any, node: Any) -> None:
        if node.op != "call_function" or node not in self.places:
            return
        made, place = unboxed(result), self.places[node]
        name = getattr(made, "name", None)
        how = f"{_kind_of(made)} in {name}" if isinstance(name, str) else _kind_of(made)
        line = self.lines[place].replace(" = ", f" = {how} of ", 1)
        rule, owner = switches.lowering_named(node.name), self._name(self.origins.owner(node))
        self._step("lowering", rule, owner, {place: line}, computes(node.target))

    def _owner(self, loop: Any) -> str:
        """The node that it finishes."""
        origins = [loop.node.get_origin_node(), *sorted(loop.node.origins, reverse=True)]
        owners = (self.origins.owner(origin) for origin in origins if origin)
        return self._name(next((owner for owner in owners if owner is not None), None))

    def _line(self, group: Any) -> str:
        loops = group.get_nodes()
        own = group.get_buffer_names()
        written = [
            f"{x.get_name()}: {_type_of(x.node)}"
            + (
                f" in the memory of {self.memory[x.get_name()]}"
                if x.get_name() in self.memory
                else ""
            )
            for x in group.get_outputs()
        ]
        kinds = " + ".join(_kind_of(loop.node) for loop in loops)
        read = dict.fromkeys(x.name for x in group.read_writes.reads if x.name not in own)
        line, owner = f"{', '.join(written)} = {kinds}({', '.join(read)})", self._owner(loops[-1])
        return code.with_mark(line, owner) if owner else line

    def schedule(self, groups: Sequence[Any]) -> None:
        self.groups = list(groups)  # by line
        self.places = {name: k for k, x in enumerate(groups) for name in x.get_buffer_names()}
        self.lines = list(map(self._line, groups))
        text = "".join(f"{line}\n" for line in self.lines)
        self.add(Stage("scheduling", text, "list the loops", "", is_of_kernels=True))

    def fuse(self, fused: Any, first: Any, second: Any) -> None:
        """It is named after a buffer of each side: one that the other reads, if there is one."""
        pairs = [
            (read.name, loop)
            for loop in second.get_nodes()
            for read in loop.read_writes.reads
            if read.name in first.get_buffer_names()
        ]
        source, loop = [*pairs, ([*first.get_buffer_names()][-1], second.get_nodes()[0])][0]
        target = next(iter(loop.get_buffer_names()))
        gone, kept = sorted([self.places[source], self.places[target]])
        self.places |= dict.fromkeys(fused.get_buffer_names(), kept)
        self.groups[kept], rule = fused, switches.fusion_named(source, target)
        self._step("fusion", rule, self._owner(loop), {gone: "", kept: self._line(fused)}, True)

    def start(self, loop: Any) -> None:
        self.started += [] if loop.is_extern() else [loop]

    def launch(self, kernel: str) -> None:
        self.loops[kernel].append(self.started)
        self.started = []

    def reuse(self, old: str, new: str) -> None:
        self.memory[new] = self.memory.get(old, old)
        place, writer = self.places[new], self.lowering.scheduler.name_to_buf[new].defining_op
        lines = {place: self._line(self.groups[place])}
        self._step("buffers", switches.reuse_named(old, new), self._owner(writer), lines, True)

    def _library_call(self, line: str) -> Kernel:
        """It computes the newest buffer that it names."""
        buffers = self.lowering.scheduler.name_to_buf
        named = [name for name in code.BUFFER.findall(line) if name in buffers]
        writers = (buffers[x].defining_op for x in sorted(named, key=list(buffers).index)[::-1])
        owner = next((self._owner(x) for x in writers if x and x.is_extern()), "")
        source = code.with_mark(line, owner) if owner else line
        return Kernel(code.kernel_called_in(line), f"{source}\n", [owner])

    def _kernel(self, line: str, text: str, owners: LineOwners) -> Kernel:
        name = code.kernel_called_in(line)
        definition = code.definitions_in(text).get(name)
        loops = self.loops[name].pop(0) if self.loops[name] else []
        if not definition:
            return self._library_call(line)
        is_cpp = not definition.is_triton()
        source, own = owners.marked(definition.source, loops, self.origins.names, is_cpp)
        fused = {self.origins.owner(origin) for loop in loops for origin in loop.node.origins}
        nodes = [self.origins.names[k] for k in sorted(own | {k for k in fused if k is not None})]
        return Kernel(name, source, nodes)

    def _buffer(self, name: str, kernel: str) -> Buffer:
        own = self.lowering.scheduler.name_to_buf[name]
        size = math.prod(map(_size, own.node.get_size())) * own.node.get_dtype().itemsize
        memory, node = self.memory.get(name, name), self._owner(own.defining_op)
        return Buffer(name, _type_of(own.node), size, memory, kernel, node)

    def finish(self, text: str, owners: LineOwners) -> Generated:
        kernels = {line: self._kernel(line, text, owners) for line in code.launch_lines(text)}
        known = self.lowering.scheduler.name_to_buf
        writers = {
            x: y.name for line, y in reversed(kernels.items()) for x in code.BUFFER.findall(line)
        }
        names = [x for x in known if x in writers and known[x].node.has_tensor_output()]
        return Generated(kernels, [self._buffer(name, writers[name]) for name in names])
