"""Calls of ATen ops, each also computed by PyTorch: on the meta device, only for its type."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from ..builder.data import InlineOrSideFile
from ..builder.graph import Builder, Call
from ..builder.terms import Name
from ..torch.read.inputs import as_argument
from ..torch.tensors import as_tensor, dtype_name, expose, leaves, torch_dtype_named
from .dtypes import dtype_of_number

_FACTORIES = {"full", "scalar_tensor", "prims.iota", "rand", "randn"}


def torch_dtype(dtype: str) -> torch.dtype:
    return torch_dtype_named(dtype)


@dataclasses.dataclass(eq=False)
class Term:
    """A tensor or a scalar of the graph."""

    argument: Any  # for the builder: a Name, or a constant number
    value: Any
    dtype: str
    is_constant: bool = False
    base: Term | None = None  # what it may be a view of

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.value, torch.Tensor)

    @property
    def rank(self) -> int:
        return int(self.value.dim()) if self.is_tensor else 0


def term_of(operand: Any) -> Term:
    if isinstance(operand, Term):
        return operand
    if not isinstance(operand, (int, float, complex)):
        raise TypeError(f"a tensor or a scalar is needed, not {type(operand).__name__}")
    return Term(operand, operand, dtype_of_number(operand), is_constant=True)


def value_of(argument: Any) -> Any:
    if isinstance(argument, (list, tuple)):
        return [value_of(item) for item in argument]
    return argument.value if isinstance(argument, Term) else argument


def _argument_of(item: Any) -> Any:
    return item if item is None or isinstance(item, str) else term_of(item).argument


def _function(op: str) -> Any:
    return operator.attrgetter(op if "." in op else f"aten.{op}")(torch.ops)


class Evaluator:
    def __init__(self, device: str) -> None:
        self.device, self.builder = device, Builder(InlineOrSideFile(expose))
        self.written: list[Term] = []  # the inputs that outputs are aliased to
        self.name = "t"  # of the call that is being translated
        self.origin: tuple[str, int] | None = None

    def _write(self, op: str, count: int, args: Any, keywords: dict[str, Any]) -> list[Name]:
        names = [Name(self.name) for _ in range(count)]
        named = {key: as_argument(x, _argument_of) for key, x in keywords.items()}
        return self.builder.add(
            Call(names, op, as_argument(args, _argument_of), named, origin=self.origin)
        )

    def several(self, op: str, *args: Any, **keywords: Any) -> list[Term]:
        given = {key: value_of(argument) for key, argument in keywords.items()}
        if op in _FACTORIES:
            given["device"] = torch.device(self.device)
        values = leaves(_function(op)(*value_of(args), **given))
        names = self._write(op, len(values), args, keywords)
        return [Term(name, x, dtype_name(x.dtype)) for name, x in zip(names, values)]

    def call(self, op: str, *args: Any, **keywords: Any) -> Term:
        return self.several(op, *args, **keywords)[0]

    def view(self, op: str, x: Term, *args: Any) -> Term:
        result = self.call(op, x, *args)
        result.base = x.base or x
        return result

    def scalar(self, op: str, value: Any, dtype: str, *args: Any, **keywords: Any) -> Term:
        """One that follows from constants alone needs no line."""
        if all(term_of(argument).is_constant for argument in args):
            return Term(value, value, dtype, is_constant=True)
        return Term(self._write(op, 1, args, keywords)[0], value, dtype)

    def on_scalars(self, op: str, *args: Term, **keywords: Any) -> Term:
        result = _function(op)(*(as_tensor(x.value) for x in args), **keywords)
        return self.scalar(op, result.item(), dtype_name(result.dtype), *args, **keywords)


# By its name in fd.ops: a function of an Evaluator and the arguments, and its number of results.
OPS: dict[str, tuple[Callable[..., Any], int]] = {}


_Function = TypeVar("_Function", bound=Callable[..., Any])


def op(*names: str, results: int = 1) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        OPS.update(dict.fromkeys(names, (function, results)))
        return function

    return register
