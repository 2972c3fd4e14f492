"""What the statements of a graph are made of, besides Python's own numbers, strings and lists."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any


@dataclasses.dataclass(eq=False)
class Name:
    """Of a value. `Builder.spell` gives it as text that is valid and unique."""

    wanted: str


class Word(str):
    """A dtype or a memory format, which is written without quotes."""


@dataclasses.dataclass
class Type:
    dtype: str
    sizes: Sequence[Any] | None = None  # None for a scalar
    strides: Sequence[int] | None = None  # None for row-major order


@dataclasses.dataclass
class Source:
    """Data that is not written out: a generator such as `randn`, or `file`."""

    function: str
    args: Sequence[Any] = ()
    keywords: Mapping[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Formula:
    """A size: one of + - * // % min max, on integers, names and other formulas."""

    operator: str
    operands: Sequence[Any]


def _operation(sign: str, compute: Callable[[int, int], int]) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        value = compute(int(a), int(b))
        is_symbolic = isinstance(a, Dim) or isinstance(b, Dim)
        return Dim(value, Formula(sign, [a, b])) if is_symbolic else value

    return apply


def _mirrored(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: operation(b, a)


class Dim(int):
    """An integer that follows from symbolic sizes. As an int, it has its present value."""

    meaning: Name | Formula

    def __new__(cls, value: int, meaning: Name | Formula) -> Dim:
        dim = super().__new__(cls, value)
        dim.meaning = meaning
        return dim

    __add__ = _operation("+", operator.add)
    __sub__ = _operation("-", operator.sub)
    __mul__ = _operation("*", operator.mul)
    __floordiv__ = _operation("//", operator.floordiv)
    __mod__ = _operation("%", operator.mod)
    __radd__, __rsub__, __rmul__ = _mirrored(__add__), _mirrored(__sub__), _mirrored(__mul__)
    __rfloordiv__, __rmod__ = _mirrored(__floordiv__), _mirrored(__mod__)

    def __neg__(self) -> Any:
        return 0 - self


least = _operation("min", min)
greatest = _operation("max", max)
