"""The declarations of a graph's inputs, with their strides, offsets and shared storage."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

import torch

from ...builder.datafile import DataFile
from ...builder.literals import Names, literal, size_text
from ..tensors import dtype_name, storage_key, whole_storage


def expression_of(example: Any) -> Any:
    """The SymPy expression of a symbolic integer; None for anything else."""
    return example.node.expr if isinstance(example, torch.SymInt) else None


class Declarations:
    def __init__(
        self, names: Names, data: DataFile, tensors: Sequence[torch.Tensor], reads_storage: bool
    ):
        """With `reads_storage`, the graph may look at memory that its inputs do not cover."""
        self.names, self.data, self.reads_storage = names, data, reads_storage
        self.lines: list[str] = []
        self.symbols: dict[Any, str] = {}
        self.storages: dict[Any, str] = {}
        self.sharers = collections.Counter(
            (storage_key(tensor), tensor.dtype) for tensor in tensors
        )
        self.is_on_gpu = any(tensor.is_cuda for tensor in tensors)

    def size(self, example: Any, value: int, name: str | None = None) -> str:
        """Declares a symbol when it first stands alone."""
        expression = expression_of(example)
        if expression is None:
            return str(value)
        if expression.is_Symbol and expression not in self.symbols:
            self.symbols[expression] = self.names.new(name or f"s{len(self.symbols)}")
            self.lines.append(
                f"{'size' if value >= 0 else 'scalar'} {self.symbols[expression]} = {value}"
            )
        return size_text(expression, self.symbols) or str(value)

    def _host_clause(self, tensor: torch.Tensor) -> str:
        return " on cpu" if self.is_on_gpu and not tensor.is_cuda else ""

    def _storage(self, tensor: torch.Tensor, name: str) -> str | None:
        key, whole = (storage_key(tensor), tensor.dtype), whole_storage(tensor)
        is_seen_beyond = self.reads_storage and whole.numel() != tensor.numel()
        if key[0] is None or (self.sharers[key] < 2 and not is_seen_beyond):
            return None
        if key not in self.storages:
            own = self.storages[key] = self.names.new(f"{name}_storage")
            declared = (
                f"{own}: {dtype_name(whole.dtype)}[{whole.numel()}]{self._host_clause(tensor)}"
            )
            self.lines.append(f"storage {declared} = {self.data.add(own, whole)}")
        return self.storages[key]

    def tensor(self, word: str, wanted_name: str, tensor: torch.Tensor, example: Any = None) -> str:
        name = self.names.new(wanted_name)
        examples = example.shape if isinstance(example, torch.Tensor) else tensor.shape
        sizes = ", ".join(self.size(*pair) for pair in zip(examples, tensor.shape))
        return self.with_sizes(word, name, tensor, sizes)

    def with_sizes(self, word: str, name: str, tensor: torch.Tensor, sizes: str) -> str:
        storage = self._storage(tensor, name)
        line = f"{word} {name}: {dtype_name(tensor.dtype)}[{sizes}]"
        if not tensor.is_contiguous():
            line += f" strides {literal(tensor.stride())}"
        if tensor.storage_offset() and tensor.numel():
            line += f" offset {tensor.storage_offset()}"
        line += self._host_clause(tensor)
        self.lines.append(
            f"{line} in {storage}" if storage else f"{line} = {self.data.add(name, tensor)}"
        )
        return name
