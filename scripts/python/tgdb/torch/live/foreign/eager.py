"""A kernel of somebody else's, called eagerly on what the compiled code gave it."""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from ....errors import UnavailableError
from ... import triton_kernels
from ...read.spelling import spell
from ...tensors import leaves, same_bits, snapshot, whole_storage
from ..buffers import Buffer
from ..context import set_generator_states
from ..distance import distance
from . import collectives
from .calls import KernelCall, form_of, kind_of, tensors_in

_SAME_OPERAND = 0.02  # the distance within which two operands may differ by rounding alone
# As for an opaque op, whose arithmetic is just as unknown.
_ULPS, _ULPS_OF_NARROW, _MOVED_RUNS, _MARGIN = 512, 8, 3, 8


def is_foreign(node: Any) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload):
        return triton_kernels.is_launch(node)
    return spell(node.target, node.args, dict(node.kwargs)).is_custom


def is_still_empty(operand: Any, kernel: Any) -> bool:
    return "empty" in str(operand.target) and min(operand.users) is kernel


def _op_of(node: Any) -> Any:
    return triton_kernels.name_of(node) if triton_kernels.is_launch(node) else node.target


def _arguments_of(node: Any) -> Any:
    is_launch = triton_kernels.is_launch(node)
    return triton_kernels.arguments_of(node) if is_launch else [node.args, node.kwargs]


def _live_nodes(graph: Any) -> set[Any]:
    """Those that a compiler cannot drop."""
    live: set[Any] = set()
    for node in reversed(graph.nodes):
        schema = getattr(node.target, "_schema", None)
        writes = triton_kernels.is_launch(node) or (schema and schema.is_mutable)
        if node.op == "output" or writes or live.intersection(node.users):
            live.add(node)
    return live


@dataclasses.dataclass
class Product:
    """A result of the kernel, or an operand that it writes to."""

    tensor: torch.Tensor  # with which eager's run of the graph goes on
    expected: torch.Tensor
    real: Buffer | None
    operand: Any = None  # the node, if it is one
    error: torch.Tensor | None = None  # in f64: how far rounding may put the real one off


@dataclasses.dataclass
class Outcome:
    node: Any
    name: str
    call: KernelCall | None  # None if the compiled code has not been seen to make one
    operands: list[tuple[Any, Buffer]]  # nodes, with what the kernel got for them
    products: list[Product]


def _overwrite(tensor: torch.Tensor, contents: torch.Tensor) -> None:
    """An expanded tensor is written once for each of its elements in memory."""
    once = tuple(slice(None if stride else 1) for stride in tensor.stride())
    tensor.detach()[once].copy_(contents.reshape(tensor.shape)[once])


def _moved(operands: Sequence[torch.Tensor], seed: int) -> list[torch.Tensor]:
    """Copies, each element off by one rounding."""
    copies: list[torch.Tensor] = snapshot(operands)
    for copy in copies:
        if copy.is_floating_point() and copy.itemsize > 1:
            dice = torch.Generator(copy.device).manual_seed(seed)
            signs = torch.randint(2, copy.shape, generator=dice, device=copy.device) * 2 - 1
            _overwrite(copy, copy + copy * (signs.to(copy.dtype) * torch.finfo(copy.dtype).eps))
    return copies


def _error_of(expected: torch.Tensor, others: Sequence[torch.Tensor]) -> torch.Tensor:
    wide = torch.complex128 if expected.is_complex() else torch.float64
    value = expected.to(wide)
    changes = [
        (x.to(wide) - value).abs().nan_to_num(0, 0) for x in others if x.shape == value.shape
    ]
    change = functools.reduce(torch.maximum, changes, torch.zeros_like(value.abs()))
    error = _MARGIN * (change + change.square().mean().sqrt())
    if not (expected.is_floating_point() or expected.is_complex()):
        return error.ceil()
    ulps = _ULPS if expected.itemsize > 2 else _ULPS_OF_NARROW if expected.itemsize > 1 else 1
    return error + ulps * torch.finfo(expected.dtype).eps * value.abs().nan_to_num(0, 0)


class _Evaluation:
    """Of one node, with the values of the graph so far."""

    def __init__(self, node: Any, values: dict[Any, Any]) -> None:
        self.node, self.values, self.op = node, values, _op_of(node)
        self.arguments = torch.fx.map_arg(_arguments_of(node), values.__getitem__)
        given = [x for x in leaves(_arguments_of(node)) if isinstance(x, torch.fx.Node)]
        self.nodes = [x for x in given if torch.is_tensor(values[x])]
        self.operands = [values[x] for x in self.nodes]
        # Such memory may hold the kernel's result already, from an earlier call.
        self.empty = {k for k, x in enumerate(self.nodes) if is_still_empty(x, node)}
        self.kind = kind_of(self.op, self.arguments)
        self.name = self.op if isinstance(self.op, str) else self.op._opname

    def distances(self, call: KernelCall) -> list[float]:
        """What a kernel writes to may hold anything before."""
        places = [k for k in range(len(self.operands)) if k not in {*call.written, *self.empty}]
        places = places or list(call.written)
        pairs = [(self.operands[k], call.operands[k].tensor) for k in places]
        return [distance(own, real) for own, real in pairs if own.numel()]

    def _on(self, operands: Sequence[torch.Tensor], call: KernelCall | None) -> Any:
        given = collections.ChainMap(dict(zip(self.nodes, operands)), self.values)
        args, keywords = torch.fx.map_arg((self.node.args, self.node.kwargs), given.__getitem__)
        set_generator_states(call.states if call else [])
        return self.node.target(*args, **keywords)

    def _again(self, operands: list[Any], call: KernelCall | None, written: list[int]) -> list[Any]:
        return [*tensors_in(self._on(operands, call)), *(operands[place] for place in written)]

    def _check_writes_are_inside(self, before: list[torch.Tensor], written: list[int]) -> None:
        views = [k for k, x in enumerate(before) if x.nbytes < x.untyped_storage().nbytes()]
        patched = snapshot(before) if views else []
        for place in written if views else []:
            _overwrite(patched[place], self.operands[place])
        for place in views:
            if not same_bits(whole_storage(patched[place]), whole_storage(self.operands[place])):
                raise UnavailableError(f"{self.name} writes outside the views that it is given")

    def _allow_for_rounding(self, outcome: Outcome, before: list[Any], written: list[int]) -> None:
        """A kernel that varies by itself is not held to one result of the very same call."""
        call, products = outcome.call, outcome.products
        again = self._again(snapshot(before), call, written)
        varies = not all(map(same_bits, again, (x.expected for x in products)))
        if call and varies and call.form == (form_of(self.op, self.arguments) or "none"):
            for product in products:
                product.expected = product.real.at_home() if product.real else product.expected
            return
        apart = [distance(x.expected, y) for x, y in zip(products, again) if y.numel() and varies]
        if max(apart, default=0) > _SAME_OPERAND:
            raise UnavailableError(f"{self.name} gives other results in each eager call")
        runs = [self._again(_moved(before, seed), call, written) for seed in range(_MOVED_RUNS)]
        for product, *others in zip(products, again, *runs):
            product.error = _error_of(product.expected, others)

    def _written(self, before: list[torch.Tensor], call: KernelCall | None) -> list[int]:
        """The compiled code may give two operands that share memory a copy each."""
        really = {*(call.written if call else ()), *self.empty}
        shared = [self.operands[place] for place in really]
        changed = {k for k, old in enumerate(before) if not same_bits(old, self.operands[k])}
        return sorted(
            really | {k for k in changed if not any(map(self.operands[k].is_set_to, shared))}
        )

    def _reals(self, call: KernelCall | None, count: int, written: list[int]) -> list[Any]:
        if not call or len(call.results) != count:
            return [None] * (count + len(written))
        return [*call.results, *(call.written.get(k, call.operands[k]) for k in written)]

    def _taken_over(self, call: KernelCall) -> Iterator[tuple[Any, torch.Tensor, Buffer]]:
        """What a kernel only writes to may hold anything before. If it does read that, eager's own
        contents make the results differ."""
        for place, (node, own, real) in enumerate(zip(self.nodes, self.operands, call.operands)):
            is_target = place in call.written and place not in self.empty
            if not is_target or distance(own, real.tensor) < _SAME_OPERAND:
                yield node, own, real

    def run(self, call: KernelCall | None, is_judged: bool) -> tuple[Any, Outcome]:
        got = []
        for node, own, real in self._taken_over(call) if call else []:
            is_same = same_bits(own, real.tensor.reshape(own.shape))
            got += [] if is_same and node.op == "placeholder" else [(node, real)]
            if not is_same:
                _overwrite(own, real.tensor)
        before = snapshot(self.operands)
        value = self._on(self.operands, call)
        written, results = self._written(before, call), tensors_in(value)
        tensors = [*results, *(self.operands[place] for place in written)]
        nodes = [*(None for _ in results), *(self.nodes[place] for place in written)]
        reals = self._reals(call, len(results), written)
        products = [Product(x, x.clone(), *rest) for x, *rest in zip(tensors, reals, nodes)]
        outcome = Outcome(self.node, self.name, call, got, products)
        self._settle(outcome, before, written, is_judged)
        return value, outcome

    def _settle(
        self, outcome: Outcome, before: list[Any], written: list[int], judges: bool
    ) -> None:
        """The run of the graph goes on from the real numbers."""
        is_trusted = collectives.is_collective(self.op) or (
            outcome.call and outcome.call.has_passed
        )
        for product in outcome.products:
            real, own = product.real.at_home() if product.real else None, product.tensor
            if real is not None and (real.dtype, real.numel()) != (own.dtype, own.numel()):
                if is_trusted:
                    raise UnavailableError(
                        f"the size of what {self.name} gives depends on its data"
                    )
                continue
            if real is not None:
                product.real.tensor = product.real.tensor.reshape(own.shape)  # type: ignore[union-attr]
                product.expected = real.reshape(own.shape) if is_trusted else product.expected
        is_same = all(x.real and same_bits(x.expected, x.real.tensor) for x in outcome.products)
        if judges and not is_trusted:
            self._check_writes_are_inside(before, written)
            if not is_same:
                self._allow_for_rounding(outcome, before, written)
        for product in outcome.products:
            if product.real and product.real.tensor.shape == product.tensor.shape:
                _overwrite(product.tensor, product.real.tensor)


class Kernels:
    """Those of one run of a trace. `calls` is None if the compiled code has not run yet."""

    def __init__(self, graph: Any, calls: Sequence[KernelCall] | None, is_judged: bool) -> None:
        self.graph, self.calls, self.is_judged = graph, calls, is_judged and calls is not None
        self.used: set[KernelCall] = set()
        self.outcomes: dict[Any, Outcome] = {}

    @functools.cached_property
    def live(self) -> set[Any]:
        return _live_nodes(self.graph)

    def _has_every_call(self, own: _Evaluation) -> bool:
        """If not, a compiler has merged some or put others in their place."""
        if collectives.is_collective(own.op):
            return True
        nodes = sum(is_foreign(node) and _op_of(node) == own.op for node in self.live)
        return nodes <= sum(call.kind[0] == own.op for call in self.calls or [])

    def _call_for(self, own: _Evaluation) -> KernelCall | None:
        """The one whose operands are nearest, and of those the first that no node has taken."""
        alike = [x for x in self.calls or [] if x.kind == own.kind and not x.awaited]
        form, free = form_of(own.op, own.arguments), [x for x in alike if x not in self.used]
        for call in [x for x in free[:1] if x.form == form]:  # by far the likeliest
            if max(own.distances(call), default=0) < 1e-5:
                return call
        apart = {call: own.distances(call) for call in alike}
        near = [x for x in alike if max(apart[x], default=0) < _SAME_OPERAND]
        choice = near or (free if self._has_every_call(own) else [])
        return min(
            choice, key=lambda x: (x.form != form, sum(apart[x]), x in self.used), default=None
        )

    def run(self, node: Any, values: dict[Any, Any]) -> Any:
        own, is_live = _Evaluation(node, values), node in self.live
        call = self._call_for(own) if is_live else None
        if self.calls is not None and is_live and not call and collectives.is_collective(own.op):
            raise UnavailableError(f"the compiled code was not seen to run its {own.name}")
        self.used.update([call] if call else [])
        value, self.outcomes[node] = own.run(call, self.is_judged and is_live)
        return value
