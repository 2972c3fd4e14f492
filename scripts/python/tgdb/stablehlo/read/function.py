"""Imports a function: each op is spelt in ATen's, and is also kept as it was written."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...builder.data import DataPolicy
from ...builder.graph import Builder, Original, Region
from ...builder.terms import Name, Source, Type
from ...errors import UnavailableError
from ...live import sources
from .. import originals, syntax
from ..module import Function
from ..types import DTYPES, TensorType, dense_array, is_splat, tensor_type
from . import bits, indexing, movement, pointwise, products, reductions
from .call import ELEMENTWISE, SPELLINGS, Call
from .tensor import Tensor, Writer

_FILL_THE_TABLE = bits, indexing, movement, pointwise, products, reductions
_RESHAPES = ("stablehlo.broadcast_in_dim", "stablehlo.reshape")
_REMARKS = ('"Sharding"', '"annotate_device_placement"', '"LayoutConstraint"')  # custom calls
_CONTROL = ("stablehlo.while", "stablehlo.if", "stablehlo.case")


@functools.lru_cache(4096)
def _origin_in(location: str) -> tuple[str, int] | None:
    """The innermost line of the user's, or else of any library but JAX."""
    frames = re.findall(r'("(?:[^"\\]|\\.)*"):(\d+):', location)
    files = [(syntax.unquoted(file), int(line)) for file, line in frames if file != '"-"']
    files = [x for x in files if "-packages/jax/" not in x[0]]
    found = [x for x in files if sources.is_users_file(x[0])] or files
    return (sources.spelt(*found[0]).rpartition(":")[0], found[0][1]) if found else None


def label_in(location: str) -> str:
    """As `jit(f)/mul`."""
    found = re.match(r'(?:callsite\()*("(?:[^"\\]|\\.)*")(?!:)', location)
    return syntax.unquoted(found[1]) if found else ""


def _type_of(x: Tensor) -> Type:
    return Type(DTYPES[x.element], x.shape)


def _needed(block: syntax.Block) -> list[syntax.Op]:
    """An op that gives only a token, or whose results are not used, cannot be wrong."""
    used, needed = set(_tensors(block.ops[-1].operands)), []
    for op in reversed(block.ops[:-1]):
        if used.intersection(op.results):
            used.update(_tensors(op.all_operands()))
            needed.append(op)
    return needed[::-1]


def _tensors(values: Sequence[syntax.Value]) -> list[syntax.Value]:
    return [x for x in values if x.type != "!stablehlo.token"]


class Reader:
    def __init__(self, data: DataPolicy) -> None:
        self.builder = Builder(data, prunes=True)
        self.writer = Writer(self.builder)
        self.values: dict[syntax.Value, Tensor] = {}
        self.types: dict[Name, Type] = {}  # of those
        self.labels: dict[Name, str] = {}  # of the ops that compute them

    def _define(self, value: syntax.Value, x: Tensor) -> None:
        self.values[value], self.types[x.name] = x, _type_of(x)

    def declare(self, word: str, wanted: str, kind: TensorType, data: Any) -> Tensor:
        name = self.builder.declare(word, wanted, data, Type(DTYPES[kind.element], kind.shape))
        return Tensor(self.writer, name, kind.shape, kind.element)

    def _constant(self, op: syntax.Op) -> Tensor:
        array, kind = dense_array(op.attributes["value"]), tensor_type(op.results[0].type)
        data = (
            Source("full", [array.flat[0].item()])
            if array.size > 1 and is_splat(array) and kind.element != "ui64"
            else array
        )
        wanted = label_in(op.location) if originals.is_name(label_in(op.location)) else "constant"
        return dataclasses.replace(self.declare("const", wanted, kind, data), known=array)

    def _region(self, block: syntax.Block, wanted: str, given: Sequence[Tensor]) -> Region:
        parameters = [dataclasses.replace(x, name=Name("carried"), known=None) for x in given]
        with self.builder.region(wanted, {x.name: _type_of(x) for x in parameters}) as region:
            region.outputs = [x.name for x in self.run(block, parameters, False)]
        return region

    def _control(self, op: syntax.Op, x: list[Tensor]) -> list[Tensor]:
        wanted, origin, is_loop = (
            self.writer.wanted,
            self.writer.origin,
            op.name == "stablehlo.while",
        )
        names = ["test", "body"] if is_loop else [f"branch{k}" for k in range(len(op.regions))]
        regions = [
            self._region(own, name, x if is_loop else []) for own, name in zip(op.regions, names)
        ]
        self.writer.wanted, self.writer.origin = wanted, origin
        captured = self.builder.captures(regions, self.types.__getitem__)
        kinds = [tensor_type(own.type) for own in _tensors(op.results)]
        if is_loop:
            name, args = "while_loop", [*regions, x]
        elif op.name == "stablehlo.if":
            name, args = "cond", [x[0], *regions]
        else:  # any index that is out of range takes the last branch
            name, args = "switch", [(x[0] < 0).choose(len(regions), x[0]), regions]
        results = self.writer.call(name, [*args, captured], len(kinds))
        return [
            Tensor(self.writer, own, kind.shape, kind.element) for own, kind in zip(results, kinds)
        ]

    def spelt(self, op: syntax.Op, is_on_elements: bool) -> Sequence[Tensor]:
        x = [self.values[own] for own in _tensors(op.operands)]
        target = op.attributes.get("call_target_name", "")
        if op.name in ("stablehlo.constant", "chlo.constant", "sdy.constant"):
            return [self._constant(op)]
        if target in _REMARKS or (
            is_on_elements and op.name in _RESHAPES and op.results[0].type == op.operands[0].type
        ):
            return x
        if is_on_elements and op.name not in ELEMENTWISE:
            raise UnavailableError(f"tgdb cannot read {op.name} in the region of a reduction")
        if op.name in _CONTROL:
            return self._control(op, x)
        if op.name not in SPELLINGS:
            raise UnavailableError(f"tgdb cannot read {op.name} {target}".rstrip())
        results = SPELLINGS[op.name](Call(op, x, self.writer, self._run_inside))
        return [results] if isinstance(results, Tensor) else results

    def add(self, op: syntax.Op, is_on_elements: bool) -> None:
        label = label_in(op.location)
        wanted = label.split(",") if originals.is_name(label.replace(",", "")) else []
        self.writer.wanted = [*wanted, op.name.partition(".")[2]][0]
        self.writer.origin = _origin_in(op.location) or self.writer.origin
        for value, x in zip(_tensors(op.results), self.spelt(op, is_on_elements), strict=True):
            self._define(value, x)

    def run(
        self, block: syntax.Block, arguments: Sequence[Tensor], is_on_elements: bool
    ) -> list[Tensor]:
        for value, x in zip(_tensors(block.arguments), arguments, strict=True):
            self._define(value, x)
        for op in _needed(block):
            first = len(self.builder.calls)
            self.add(op, is_on_elements)
            last = self.builder.calls[-1].results if len(self.builder.calls) > first else []
            for name in last if not is_on_elements else []:
                name.wanted = op.name.partition(".")[2]
        return [self.values[x] for x in _tensors(block.ops[-1].operands)]

    def _run_inside(
        self, block: syntax.Block, arguments: Sequence[Tensor], is_on_elements: bool
    ) -> list[Tensor]:
        before = dataclasses.replace(self.writer)
        results = self.run(block, arguments, is_on_elements)
        self.writer.wanted, self.writer.origin = before.wanted, before.origin
        return results

    def add_original(self, op: syntax.Op) -> None:
        """Each result needs a call of its own, even one that is its operand."""
        first, self.writer.origin = len(self.builder.calls), None
        self.add(op, False)
        if op.name.endswith(".constant"):
            return
        label, taken = label_in(op.location), list[Name]()
        wanted = label.split(",") if originals.is_name(label.replace(",", "")) else []
        made = {name for call in self.builder.calls[first:] for name in call.results}
        for place, value in enumerate(_tensors(op.results)):
            x = self.values[value]
            if x.name not in made or x.name in taken:
                self._define(value, dataclasses.replace(x.apply("alias"), known=x.known))
            taken.append(self.values[value].name)
            taken[-1].wanted = wanted[place] if place < len(wanted) else op.name.partition(".")[2]
            self.labels[taken[-1]] = label
        if originals.can_be_kept(op):
            operands = [self.values[x].name for x in op.all_operands()]
            self.builder.spell([taken, operands])
            last = next(call for call in reversed(self.builder.calls) if {*call.results} & {*taken})
            last.original = Original(
                originals.LANGUAGE,
                op.name.removeprefix("stablehlo."),
                operands,
                taken,
                originals.text_of(op),
            )

    def read(self, function: Function, data_for: Callable[[int, TensorType], Any]) -> None:
        """`data_for` gives a Source or an array for the argument with that number."""
        for place, value in enumerate(_tensors(function.body.arguments)):
            kind = tensor_type(value.type)
            if -1 in kind.shape:
                raise UnavailableError(
                    f"argument {place} has a size that is not known, in {value.type}"
                )
            wanted = re.sub(r"\W+", "_", label_in(value.location)).strip("_") or f"arg{place}"
            self._define(value, self.declare("input", wanted, kind, data_for(place, kind)))
        for op in _needed(function.body):
            self.add_original(op)
        self.builder.outputs = [
            self.values[x].name for x in _tensors(function.body.ops[-1].operands)
        ]

    def read_call(self, function: Function, arguments: Sequence[Any]) -> None:
        self.read(function, lambda place, _: arguments[place])

    def labels_by_name(self) -> Mapping[str, str]:
        return {self.builder.spell(name): label for name, label in self.labels.items()}
