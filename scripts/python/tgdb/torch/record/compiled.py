"""Logs the values of a compiled call under the ops that eager would have run."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

from ...live.link import Header, settings
from ..live.context import Call, having
from ..tensors import leaves
from . import eager
from .budget import Budget
from .log import Operands, is_plain, log
from .ops import Role, described
from .places import Line, Owner, calling_line, line_at, name_parameters, owner_of
from .screen import tensors_in

if TYPE_CHECKING:
    from ..live.recording import Recording


_budget = Budget(free_seconds=-1, share=0.05)  # a judged call takes about a second, or more


def is_worth_judging(call: int) -> bool:
    """To judge a call costs many times more than to log it."""
    own = settings()
    if log().steps.is_at(own.judged_step):
        return True
    return own.selects(call) if own.chooses_calls() else call == 1 or _budget.is_left()


def charged_to(call: Call) -> contextlib.AbstractContextManager[None]:
    is_free = call.number == 1 or not call.is_judged
    return contextlib.nullcontext() if is_free else _budget.spending()


@dataclasses.dataclass
class _Source:
    """Of a node of the trace: the logged values that it holds."""

    values: list[int]
    layer: str = ""
    is_parameter: bool = False
    parts: dict[Any, _Source] = dataclasses.field(default_factory=dict)  # of several results


@functools.lru_cache(4096)
def _line_in(stack_trace: str, is_backward: bool) -> Line:
    frames = re.findall(r'File "([^"]+)", line (\d+)', stack_trace)
    own = [frame for frame in frames if owner_of(frame[0]) is Owner.PROGRAM]
    file, number = own[-1] if own else ("", 0)
    return line_at(file, int(number), is_backward, True)


def _is_loggable(value: Any) -> bool:
    return type(value) in (torch.Tensor, torch.nn.Parameter) and is_plain(value)


def _source_of(value: Any, line: Line) -> _Source:
    if not _is_loggable(value):
        return _Source([])
    mark, layer = log().declare(value, line, may_be_input=False), name_parameters(value)
    assert mark.value is not None
    return _Source([mark.value], layer or mark.layer, layer is not None)


@contextlib.contextmanager
def around_call(arguments: Any) -> Iterator[list[Any]]:
    """Of a compiled function. The block adds its result to the list."""
    results: list[Any] = []
    with eager.paused(), having(is_logged=True):
        with torch.no_grad():
            for tensor in filter(_is_loggable, tensors_in(arguments)):
                log().declare(tensor, calling_line(False))
        yield results
        eager.note_unseen(
            [x for x in tensors_in(results) if _is_loggable(x) and not log().mark_of(x)]
        )


class Pass:
    """One pass through one graph."""

    def __init__(self, inputs: Sequence[Any], earlier: Sequence[tuple[Any, _Source]] = ()) -> None:
        """Before it runs. A backward pass is given what its forward pass has `made`."""
        self.line = calling_line(True)
        with torch.no_grad():
            self.inputs = [_source_of(x, self.line) for x in inputs]
        self.earlier, self.made = earlier, list[tuple[Any, _Source]]()
        self.is_backward = False
        self.sources: dict[Any, _Source] = {}

    def backward(self) -> Pass:
        own = Pass([], self.made)
        own.inputs, own.line, own.is_backward = list(self.inputs), self.line, True
        return own

    def _operands(self, node: Any, recording: Recording) -> Operands:
        assert recording.listing
        op, types = described(node.target), recording.listing.types
        given = op.bind(node.args, dict(node.kwargs))
        arguments = leaves([x for name, x in given.items() if name not in op.unread])
        nodes = [x for x in arguments if isinstance(x, torch.fx.Node) and 0 in types[x]]
        sources = [self.sources[x] for x in nodes]
        named = [x for x in sources if x.layer]
        newest = max(named, key=lambda x: (x.is_parameter, x.values), default=_Source([]))
        values = [value for source in sources for value in source.values]
        shapes = tuple(types[x][0].shape for x in nodes)
        return Operands(values, shapes, newest.layer, 0, op.scalars(given), newest.is_parameter)

    def _add(self, node: Any, recording: Recording, answer: Header) -> _Source:
        listing, op = recording.listing, described(node.target)
        assert listing
        line = _line_in(node.meta.get("stack_trace") or "", self.is_backward)
        line = (
            line if line.file else line_at(self.line.file, self.line.number, self.is_backward, True)
        )
        whole, kind = self._operands(node, recording), op.kind(op.bind(node.args, node.kwargs))
        kind = (
            "random"
            if node in recording.truth.trace.given - recording.truth.trace.foreign
            else kind
        )
        is_right = answer.get("verdict") in ("exact", "noise", "precision") and kind == "op"
        source = _Source([], whole.layer)
        for index, like in listing.types[node].items():
            name = f"{op.name}[{index}]" if index and not op.is_each else op.name
            operands = whole.of_each(index, len(listing.types[node]), "") if op.is_each else whole
            place = log().place(name, kind, line, operands, like)
            own = listing.name_of((node, index))
            is_shown = own not in answer.get("dropped", []) and not (index and op.has_workspace)
            buffer = recording.paired.get((node, index)) if is_shown else None
            tensor = buffer and buffer.tensor.reshape(like.shape)
            source.values.append(log().add(place, operands, tensor, 0 if is_right else None))
            source.parts[index] = _Source(source.values[-1:], source.layer)
            if answer.get("verdict") == "bug" and own == answer.get("node"):
                log().note_wrong(
                    source.values[-1], {"kernel": buffer and buffer.kernel, "node": own}
                )
        return source

    def _pass_on(self, node: Any) -> _Source:
        """For a view, or one of several results."""
        sources = [self.sources[x] for x in node.all_input_nodes]
        first = sources[0] if sources else _Source([])
        index = node.args[1] if getattr(node.target, "__name__", "") == "getitem" else None
        return first.parts.get(index, first)

    def write(self, recording: Recording, answer: Header) -> None:
        with torch.no_grad(), torch._C._DisableAutocast():
            self._write(recording, answer)

    def _write(self, recording: Recording, answer: Header) -> None:
        given = recording.truth.inputs()[len(self.inputs) :]
        line = line_at("", 0, True, True)
        inputs = iter([*self.inputs, *(_source_of(x, line) for x in given)])
        earlier = list(reversed(self.earlier))
        for node in recording.truth.module.graph.nodes:
            if node.op == "placeholder":
                self.sources[node] = next(inputs)
            elif not _computes(node, recording):
                self.sources[node] = self._pass_on(node)
            elif earlier and earlier[-1][0] is node.target:
                self.sources[node] = earlier.pop()[1]
            else:
                self.sources[node] = self._add(node, recording, answer)
                self.made.append((node.target, self.sources[node]))

    def mark_results(
        self, recording: Recording, outputs: Sequence[Any], inputs: Sequence[Any]
    ) -> None:
        nodes = leaves(recording.truth.module.graph.output_node().args[0])
        eager.note_unseen([x for x, now in zip(inputs, recording.results.changed or []) if now])
        for node, output in zip(nodes, outputs):
            source = self.sources.get(node)
            if _is_loggable(output) and not log().mark_of(output):
                is_one = source and len(source.values) == 1
                log().mark(
                    output,
                    source.values[0] if source and is_one else None,
                    source.layer if source else "",
                )


def _computes(node: Any, recording: Recording) -> bool:
    assert recording.listing
    is_op = node.op == "call_function" and getattr(node.target, "__name__", "") != "getitem"
    has_results = bool(recording.listing.types[node])
    return is_op and has_results and described(node.target).role is Role.COMPUTES
