"""PyTorch's values in the builder's terms: arguments, sizes, and inputs with their layouts."""

from __future__ import annotations

import collections
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ...builder.graph import Builder
from ...builder.terms import Formula, Name, Type, Word
from ..tensors import dtype_name, storage_key, whole_storage

_OPERATORS = {"Add": "+", "Mul": "*", "FloorDiv": "//", "CleanDiv": "//"}
_OPERATORS |= {"Mod": "%", "PythonMod": "%", "Max": "max", "Min": "min"}


def as_argument(value: Any, other: Callable[[Any], Any] = lambda value: value) -> Any:
    """`other` is given each item that is no list, dtype or memory format."""
    if isinstance(value, (list, tuple)):
        return [as_argument(item, other) for item in value]
    if isinstance(value, torch.memory_format):
        return Word(str(value).removeprefix("torch."))
    return Word(dtype_name(value)) if isinstance(value, torch.dtype) else other(value)


def type_of(tensor: torch.Tensor, sizes: Sequence[Any] | None = None) -> Type:
    strides = None if tensor.is_contiguous() else tensor.stride()
    return Type(dtype_name(tensor.dtype), tensor.shape if sizes is None else sizes, strides)


def expression_of(example: Any) -> Any:
    """The SymPy expression of a symbolic integer; None for anything else."""
    return example.node.expr if isinstance(example, torch.SymInt) else None


class Declarations:
    def __init__(self, builder: Builder, tensors: Sequence[torch.Tensor], reads_storage: bool):
        """With `reads_storage`, the graph may look at memory that its inputs do not cover."""
        self.builder, self.reads_storage = builder, reads_storage
        self.symbols: dict[Any, Name] = {}
        self.storages: dict[Any, Name] = {}
        self.sharers = collections.Counter(
            (storage_key(tensor), tensor.dtype) for tensor in tensors
        )
        self.is_on_gpu = any(tensor.is_cuda for tensor in tensors)

    def formula(self, expression: Any) -> int | Name | Formula | None:
        """For a SymPy expression; None where a graph has no way to say it."""
        if expression.is_Integer or expression.is_Symbol:
            return int(expression) if expression.is_Integer else self.symbols.get(expression)
        kind, operands = type(expression).__name__, list(expression.args)
        if kind in ("Pow", "PowByNatural") and operands[1].is_Integer and 0 < operands[1] < 8:
            kind, operands = "Mul", [operands[0]] * int(operands[1])
        if kind not in _OPERATORS or (kind in ("Max", "Min") and len(operands) != 2):
            return None
        parts = [self.formula(operand) for operand in operands]
        return None if None in parts else Formula(_OPERATORS[kind], parts)

    def size(self, example: Any, value: int, name: str | None = None) -> int | Name | Formula:
        """Declares a symbol when it first stands alone."""
        expression = expression_of(example)
        if expression is None:
            return value
        if expression.is_Symbol and expression not in self.symbols:
            word, name = "size" if value >= 0 else "scalar", name or f"s{len(self.symbols)}"
            self.symbols[expression] = self.builder.declare(word, name, value)
        return self.formula(expression) or value

    def _device(self, tensor: torch.Tensor) -> str:
        return "cpu" if self.is_on_gpu and not tensor.is_cuda else ""

    def _storage(self, tensor: torch.Tensor, name: str) -> Name | None:
        key, whole = (storage_key(tensor), tensor.dtype), whole_storage(tensor)
        is_seen_beyond = self.reads_storage and whole.numel() != tensor.numel()
        if key[0] is None or (self.sharers[key] < 2 and not is_seen_beyond):
            return None
        if key not in self.storages:
            self.storages[key] = self.builder.declare(
                "storage", f"{name}_storage", whole, type_of(whole), device=self._device(tensor)
            )
        return self.storages[key]

    def tensor(self, word: str, name: str, tensor: torch.Tensor, example: Any = None) -> Name:
        examples = example.shape if isinstance(example, torch.Tensor) else tensor.shape
        sizes = [self.size(*pair) for pair in zip(examples, tensor.shape)]
        return self.with_sizes(word, name, tensor, sizes)

    def with_sizes(self, word: str, name: str, tensor: torch.Tensor, sizes: Sequence[Any]) -> Name:
        data = self._storage(tensor, name) or tensor
        offset = tensor.storage_offset() if tensor.numel() else 0
        return self.builder.declare(
            word, name, data, type_of(tensor, sizes), offset, self._device(tensor)
        )
