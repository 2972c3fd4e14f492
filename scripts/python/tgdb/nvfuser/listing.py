"""The lines of an exported definition, and the table of the rules that write them.

Names are numbered, so none from a graph becomes code.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from ..errors import UnavailableError
from ..graph import Node, Size, Value
from .dtypes import TORCH_NAMES, DataType, dtype_of_number


@dataclasses.dataclass
class Variable:
    name: str
    dtype: str
    shape: Sequence[int] | None  # None for a scalar


def data_type(dtype: str) -> DataType:
    if dtype not in TORCH_NAMES:
        raise UnavailableError(f"nvFuser's scripts have no dtype for {dtype}")
    return DataType(dtype)


def spelt(value: Any) -> str:
    if isinstance(value, Variable):
        return value.name
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(spelt, value))}]"
    if isinstance(value, complex):
        return f"complex({spelt(value.real)}, {spelt(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, DataType):
        return f"DataType.{value.name}"
    return str(int(value)) if isinstance(value, Size) else repr(value)


class Listing:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.variables: dict[Value, Variable] = {}
        self.dims: dict[str, tuple[Variable, int]] = {}  # where each symbol can be read
        self._symbols: dict[str, Variable] = {}
        self._count = 0

    def several(
        self, function: str, types: Sequence[tuple[str, Any]], /, *args: Any, **keywords: Any
    ) -> list[Variable]:
        results = []
        for dtype, shape in types:
            data_type(dtype)
            results.append(Variable(f"{'S' if shape is None else 'T'}{self._count}", dtype, shape))
            self._count += 1
        arguments = [*map(spelt, args), *(f"{key}={spelt(x)}" for key, x in keywords.items())]
        names = ", ".join(x.name for x in results)
        self.lines.append(f"{names} = fd.{function}({', '.join(arguments)})")
        return results

    def op(self, name: str, dtype: str, shape: Any, /, *args: Any, **keywords: Any) -> Variable:
        return self.several(f"ops.{name}", [(dtype, shape)], *args, **keywords)[0]

    def operand(self, argument: Any) -> Variable:
        if isinstance(argument, Value):
            return self.variables[argument]
        if isinstance(argument, Size) and argument.symbol in self.dims:
            return self._symbol(str(argument.symbol))
        dtype = dtype_of_number(argument)
        return self.several("define_scalar", [(dtype, None)], argument, dtype=DataType(dtype))[0]

    def _symbol(self, symbol: str) -> Variable:
        if symbol not in self._symbols:
            tensor, dim = self.dims[symbol]
            self._symbols[symbol] = self.op("size", "i64", None, tensor, dim=dim)
        return self._symbols[symbol]

    def sizes(self, shape: Sequence[int]) -> list[Any]:
        """A size that is no bare symbol gets its present value."""
        return [self.operand(x) if getattr(x, "symbol", None) in self.dims else x for x in shape]

    def cast(self, x: Variable, dtype: str) -> Variable:
        return x if x.dtype == dtype else self.op("cast", dtype, x.shape, x, dtype=data_type(dtype))

    def broadcast(self, x: Variable, shape: Sequence[int], dims: Any = None) -> Variable:
        own = list(x.shape or [])
        if own == list(shape) and dims is None:
            return x
        dims = list(range(len(shape) - len(own), len(shape)) if dims is None else dims)
        return self.op(
            "broadcast_in_dim", x.dtype, shape, x, shape=self.sizes(shape), broadcast_dims=dims
        )

    def full(self, shape: Sequence[int], fill: Any, dtype: str) -> Variable:
        x = self.operand(fill)
        if x.shape is not None:
            return self.broadcast(self.cast(x, dtype), shape)
        return self.op(
            "full", dtype, shape, shape=self.sizes(shape), fill_value=x, dtype=data_type(dtype)
        )

    def reshape(self, x: Variable, shape: Sequence[int]) -> Variable:
        if not x.shape:
            return self.broadcast(x, shape)
        if not shape:
            return self.op("squeeze", x.dtype, shape, x, dims=list(range(len(x.shape))))
        return self.op("reshape", x.dtype, shape, x, new_shape=self.sizes(shape))


# A rule's result may still lack the node's dtype.
Rule = Callable[[Listing, Node], Any]
Condition = Callable[[Node], Any]
RULES: dict[str, tuple[Rule, Condition]] = {}


def has_only_tensors(node: Node) -> bool:
    return not any(x.is_scalar for x in node.operands)


def rule(*names: str, when: Condition = has_only_tensors) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, (function, when)))
        return function

    return register


def first_argument(node: Node) -> Any:
    return next(iter(node.args.values()))


def call_like(s: Listing, node: Node, name: str, /, *args: Any, **keywords: Any) -> Variable:
    return s.op(name, node.results[0].dtype, node.results[0].shape, *args, **keywords)


def has_dims(node: Node) -> bool:
    return has_only_tensors(node) and all(x.shape for x in node.operands)


def dim_argument(node: Node, key: str = "dim") -> int:
    return int(node.args[key] % len(node.operands[0].shape))
