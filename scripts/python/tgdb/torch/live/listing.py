"""A trace as .tg text. The text has `lent(K)` in the place of data, so it serves many calls."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...builder.graph import Call
from ...builder.terms import Name, Source
from ...live import sources
from ..read.spelling import spell
from ..read.trace import all_inputs
from ..read.writer import Writer, origin_of
from ..tensors import leaves, storage_key, whole_storage
from .buffers import Buffer
from .draws import Draws, drawn
from .foreign.collectives import is_wait
from .foreign.lines import KernelLines
from .loans import as_rows, memory_under
from .runs import Place
from .truth import Replay, Truth


@dataclasses.dataclass
class _Input:
    place: int
    is_storage: bool  # which the text declares


@dataclasses.dataclass
class TensorType:
    dtype: torch.dtype
    shape: torch.Size


@dataclasses.dataclass
class _Draw:
    arguments: Sequence[Any]  # of Draws.from_seed


def _lent_form(tensor: torch.Tensor) -> torch.Tensor:
    memory = memory_under(tensor)
    return tensor if memory is None else memory


class _Lending:
    """The data policy. It notes where each call will have the like of a tensor."""

    def __init__(self) -> None:
        self.slots: list[_Input | _Draw | torch.Tensor] = []
        self.input: tuple[int, Any] | None = None  # that is being declared, with its place
        self.draw: _Draw | None = None

    def keep(self, tensor: torch.Tensor) -> Source:
        if self.input:
            self.slots.append(_Input(self.input[0], tensor is not self.input[1]))
        else:
            self.slots.append(self.draw or _lent_form(tensor).clone())
        function = "lent" if memory_under(tensor) is None else "lent_storage"
        return Source(function, [len(self.slots) - 1])

    def place(self, kept: Mapping[str, Any], path: Path | None) -> Mapping[str, Any]:
        return kept


class _TruthWriter(Writer, Replay):
    def __init__(self, truth: Truth, inputs: list[Any], given: set[Any]) -> None:
        self.lending, self.given, self.input_count = _Lending(), given, 0
        self.shown: dict[Name, Buffer] = {}
        self.operands: list[Name] = []
        self.types: dict[Any, dict[int, TensorType]] = {}
        super().__init__(truth.module, truth.capture, inputs, self.lending)

    def run_node(self, node: Any) -> Any:
        value = super().run_node(node)
        tensors = [(k, x) for k, x in enumerate(leaves(value)) if isinstance(x, torch.Tensor)]
        self.types[node] = {k: TensorType(x.dtype, x.shape) for k, x in tensors}
        return value

    def _input(self, node: Any, value: Any) -> Any:
        self.lending.input = self.input_count, value
        name = super()._input(node, value)
        self.lending.input, self.input_count = None, self.input_count + 1
        return name

    def _as_input(self, node: Any, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if node.target is drawn:
            self.lending.draw = _Draw(self.fetch_args_kwargs_from_env(node)[0])
        given = self.declared.tensor("input", f"{node.name}_given", value.clone())
        self.lending.draw = None
        call = Call([Name(node.name)], "clone", [given], origin=origin_of(node))
        return self.builder.add(call)[0]

    def _call(self, node: Any, value: Any) -> Any:
        if is_wait(node.target):
            return self._argument(node.args[0])
        if outcome := self.kernels.outcomes.get(node):
            lines = KernelLines(self, outcome, origin_of(node))
            self.shown |= lines.shown
            self.operands += lines.operands
            results = iter(lines.results)
            return torch.fx.node.map_aggregate(
                value, lambda x: next(results) if torch.is_tensor(x) else x
            )
        if node not in self.given:
            return super()._call(node, value)
        is_op = node.target is not drawn
        written = spell(node.target, node.args, dict(node.kwargs)).written if is_op else []
        is_in_place = is_op and bool(node.args) and value is self.env.get(node.args[0])
        names = []
        for target in [node.args[0]] if is_in_place else written:
            copy = [self.results[target], self._as_input(node, self.env[target])]
            names += self.builder.add(Call([Name("copy_")], "copy_", copy, origin=origin_of(node)))
        if is_in_place:
            return names[0]
        return torch.fx.node.map_aggregate(value, lambda leaf: self._as_input(node, leaf))


@functools.lru_cache(4096)
def _users_line(stack_trace: str) -> str | None:
    frames = re.findall(r'File "([^"]+)", line (\d+)', stack_trace)
    own = [frame for frame in frames if sources.is_users_file(frame[0])]
    return sources.spelt(*own[-1]) if own else None


class Listing:
    def __init__(self, writer: _TruthWriter) -> None:
        # What goes into somebody else's kernel leaves the graph, and so is one more output.
        numbered = enumerate(writer.operands, len(writer.builder.outputs))
        self.operands = {number: writer.builder.spell(name) for number, name in numbered}
        writer.builder.outputs += writer.operands
        self.text = writer.builder.text().encode(errors="replace")
        self.slots = writer.lending.slots
        self.types = writer.types  # of each node's tensors, by their places among its results
        # What other people's kernels have got and given in this call.
        self.shown = {writer.builder.spell(name): x for name, x in writer.shown.items()}
        self.has_unseen_kernel = any(not x.call for x in writer.kernels.outcomes.values())
        self.names: dict[Place, str] = {
            (node, index): writer.builder.spell(name)
            for node, names in writer.results.items()
            for index, name in enumerate(leaves(names))
            if isinstance(name, Name)
        }
        self.regions = {graph: writer.builder.spell(x) for graph, x in writer.regions.items()}
        self.inputs = [self.names.get((x, 0)) for x in writer.graph.find_nodes(op="placeholder")]
        # By value: the user's own line, although the innermost frame may be in a library.
        self.lines = {
            name: line
            for (node, index), name in self.names.items()
            if index == 0 and (line := _users_line(node.meta.get("stack_trace") or ""))
        }

    def name_of(self, place: Place) -> str | None:
        name = self.names.get(place[:2])
        return name and (f"{self.regions[place[0].graph]}.{place[2]}.{name}" if place[2:] else name)

    def write(self, folder: Path) -> str:
        path = folder / "graph.tg"
        path.write_bytes(self.text)
        return str(path)

    def data(self, truth: Truth) -> list[torch.Tensor]:
        """What `lent(K)` stands for in one call."""
        inputs, draws = truth.inputs(), Draws(truth.module.graph, truth.seeds, [])

        def tensor_of(slot: _Input | _Draw | torch.Tensor) -> torch.Tensor:
            if isinstance(slot, _Input):
                return (whole_storage if slot.is_storage else _lent_form)(inputs[slot.place])
            return draws.from_seed(*slot.arguments) if isinstance(slot, _Draw) else slot

        return [as_rows(tensor_of(slot)) for slot in self.slots]

    def roots_of(
        self, changed: Mapping[int, torch.Tensor], truth: Truth
    ) -> dict[int, torch.Tensor]:
        """By the place of an input that the call has changed: the present contents of its storage
        in the text, where the program has them in one piece."""
        inputs, roots = truth.inputs(), {}
        sharers: dict[Any, list[torch.dtype]] = {}
        for tensor in filter(torch.is_tensor, inputs if changed else []):
            sharers.setdefault(storage_key(tensor), []).append(tensor.dtype)
        declared = {x.place for x in self.slots if isinstance(x, _Input) and x.is_storage}
        for place, now in changed.items():
            dtypes = sharers[storage_key(inputs[place])]
            if _layout(inputs[place]) != _layout(now) or len({*dtypes}) > 1:
                continue
            if place in declared or len(dtypes) > 1:
                roots[place] = whole_storage(now)
            elif (memory := memory_under(now)) is not None:
                roots[place] = memory
            elif now.is_contiguous() and not now.storage_offset():
                roots[place] = now
        return roots


def _layout(x: torch.Tensor) -> Any:
    memory = x.untyped_storage().nbytes(), x.storage_offset(), x.is_conj(), x.is_neg()
    return x.dtype, x.shape, x.stride(), memory


def listing_of(
    truth: Truth, forced: Mapping[Place, torch.Tensor], keeps_random_ops: bool = False
) -> Listing:
    """Eager runs the trace to write it, and again for each call if results of its own are data."""
    given = truth.trace.foreign if keeps_random_ops else truth.trace.given
    sizes = [x.untyped_storage().nbytes() for x in truth.inputs() if torch.is_tensor(x)]
    key = (len(given), *sizes)
    if key in truth.trace.listings:
        return truth.trace.listings[key]
    inputs = all_inputs(truth.capture)
    writer = _TruthWriter(truth, inputs, given)
    writer.prepare(truth, forced, is_judged=True)
    writer.run(*inputs)
    listing = Listing(writer)
    if all(node.target is drawn for node in given):
        truth.trace.listings = {key: listing}
    return listing
