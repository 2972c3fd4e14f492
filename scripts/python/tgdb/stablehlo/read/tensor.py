"""Tensors whose ops go into a graph, with StableHLO's element types."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...builder.graph import Builder, Call
from ...builder.terms import Name, Word
from ..types import DTYPES, bits_of, is_float, is_integer

Shape = Sequence[int]


@dataclasses.dataclass
class Writer:
    builder: Builder
    wanted: str = "value"  # for what the present op computes
    origin: tuple[str, int] | None = None

    def call(self, op: str, args: Sequence[Any], count: int = 1, **keywords: Any) -> list[Name]:
        def named(x: Any) -> Any:
            return (
                x.name
                if isinstance(x, Tensor)
                else [*map(named, x)]
                if isinstance(x, (list, tuple))
                else x
            )

        names = [Name(f"{self.wanted}_{op.rpartition('.')[2].strip('_')}") for _ in range(count)]
        return self.builder.add(Call(names, op, named(args), keywords, origin=self.origin))

    def new(
        self, op: str, args: Sequence[Any], shape: Shape, element: str, **keywords: Any
    ) -> Tensor:
        return Tensor(self, self.call(op, args, **keywords)[0], tuple(shape), element)

    def full(self, shape: Shape, number: Any, element: str) -> Tensor:
        return self.new("full", [shape, number], shape, element, dtype=Word(DTYPES[element]))

    def counting(self, shape: Shape, dim: int) -> Tensor:
        """0, 1, 2 and so on along one dim. It broadcasts to `shape`."""
        row = self.new("arange", [shape[dim]], [shape[dim]], "i64")
        return row.reshape([shape[dim] if k == dim else 1 for k in range(len(shape))])


def _operator(op: str, element: str | None = None) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: self.map(op, other, element=element)


@dataclasses.dataclass(eq=False)
class Tensor:
    writer: Writer
    name: Name
    shape: tuple[int, ...]
    element: str
    known: Any = None  # the array of a constant

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def apply(self, op: str, *args: Any, shape: Shape | None = None, **keywords: Any) -> Tensor:
        own = self.shape if shape is None else shape
        return self.writer.new(op, [self, *args], own, self.element, **keywords)

    def map(self, op: str, *others: Any, element: str | None = None, **keywords: Any) -> Tensor:
        """An elementwise op, with broadcasting."""
        shape = np.broadcast_shapes(self.shape, *(x.shape for x in others if isinstance(x, Tensor)))
        return self.writer.new(op, [self, *others], shape, element or self.element, **keywords)

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __and__, __or__ = _operator("bitwise_and"), _operator("bitwise_or")
    __xor__, __truediv__ = _operator("bitwise_xor"), _operator("div")
    __lshift__, __rshift__ = _operator("bitwise_left_shift"), _operator("bitwise_right_shift")
    __lt__, __le__ = _operator("lt", "i1"), _operator("le", "i1")
    __gt__, __ge__ = _operator("gt", "i1"), _operator("ge", "i1")
    equals, differs = _operator("eq", "i1"), _operator("ne", "i1")

    def __invert__(self) -> Tensor:
        return self.map("bitwise_not")

    def test(self, op: str) -> Tensor:
        return self.map(op, element="i1")

    def choose(self, yes: Any, no: Any) -> Tensor:
        """One of the two may be a number."""
        return self.map("where", yes, no, element=(yes if isinstance(yes, Tensor) else no).element)

    def open_where(self, condition: Tensor) -> Tensor:
        """There, any result is right."""
        return self.map("tg.open_where", condition)

    def to(self, element: str) -> Tensor:
        """An integer wraps around."""
        if element == self.element:
            return self
        x = self
        if is_integer(element) and bits_of(element) < 8:
            spare = 8 - bits_of(element)
            x = (self.to("ui8" if element[0] == "u" else "i8") << spare) >> spare
        elif DTYPES[element] != DTYPES[self.element]:
            x = self.map("_to_copy", dtype=Word(DTYPES[element]))
        return dataclasses.replace(x, element=element, known=None)

    def workable(self) -> Tensor:
        """The same numbers, in a type that all ops take. Those of ui64 wrap around."""
        if is_float(self.element) and bits_of(self.element) < 16:
            return self.to("f32")
        return self.to("i64") if self.element in ("ui16", "ui32", "ui64") else self

    def reshape(self, shape: Shape) -> Tensor:
        return self if tuple(shape) == self.shape else self.apply("reshape", shape, shape=shape)

    def expand(self, shape: Shape) -> Tensor:
        return self if tuple(shape) == self.shape else self.apply("expand", shape, shape=shape)

    def permute(self, dims: Sequence[int]) -> Tensor:
        shape = [self.shape[dim] for dim in dims]
        return self if [*dims] == sorted(dims) else self.apply("permute", dims, shape=shape)

    def moved(self, dims: Sequence[int]) -> Tensor:
        """With its dim k at `dims[k]`."""
        return self.permute(sorted(range(self.rank), key=lambda k: dims[k]))

    def placed(self, dims: Sequence[int], rank: int) -> Tensor:
        """With its dim k at `dims[k]`, and the other dims of size 1."""
        sizes = dict(zip(dims, self.shape))
        return self.moved(dims).reshape([sizes.get(dim, 1) for dim in range(rank)])

    def resized(self, dim: int, size: int) -> tuple[int, ...]:
        return (*self.shape[:dim], size, *self.shape[dim + 1 :])

    def slice(self, dim: int, start: int, end: int | None = None, step: int = 1) -> Tensor:
        own = range(self.shape[dim])[start:end:step]
        if len(own) == self.shape[dim]:
            return self
        return self.apply(
            "slice", dim, own.start, own.stop, step, shape=self.resized(dim, len(own))
        )

    def select(self, dim: int, index: int) -> Tensor:
        return self.apply("select", dim, index, shape=self.shape[:dim] + self.shape[dim + 1 :])

    def take(self, flat_places: Tensor) -> Tensor:
        return self.apply("take", flat_places, shape=flat_places.shape)


def joined(parts: Sequence[Tensor], dim: int) -> Tensor:
    first = parts[0]
    shape = first.resized(dim, sum(x.shape[dim] for x in parts))
    return first if len(parts) == 1 else first.writer.new("cat", [parts, dim], shape, first.element)


def strides_of(shape: Shape) -> list[int]:
    return [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
