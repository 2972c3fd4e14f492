"""Inputs for a definition that is never executed. Its ops tell some of the open sizes."""

from __future__ import annotations

from typing import Any

import torch

from ..torch.tensors import leaves
from .dtypes import BOOLEAN, INTEGER, kind_of
from .record import Call, Input, Record, Tensor
from .terms import torch_dtype

_ANY_SIZE = 4
_REDUCTIONS = ("sum", "prod", "max", "min", "var", "var_mean", "welford", "squeeze")


class _Extent:
    """A size, shared by the dims that must be equal."""

    def __init__(self, size: Any = None) -> None:
        self.size = size if isinstance(size, int) and size >= 0 else None
        self.same: _Extent | None = None
        self.least = 0

    def root(self) -> _Extent:
        extent = self
        while extent.same:
            extent = extent.same
        return extent

    def meet(self, other: _Extent) -> _Extent:
        a, b = self.root(), other.root()
        if a.size == 1 or b.size == 1 or a is b:
            return b if a.size == 1 else a
        a.size, a.least, b.same = b.size if a.size is None else a.size, max(a.least, b.least), a
        return a


def _elementwise(operands: list[list[_Extent]]) -> list[_Extent]:
    result = max(operands, key=len).copy()
    for operand in operands:
        for dim in range(-len(operand), 0):
            result[dim] = result[dim].meet(operand[dim])
    return result


def _result(
    call: Call, operands: list[list[_Extent]], given: dict[str, Any]
) -> list[_Extent] | None:
    if "shape" in given:
        result = [_Extent(size) for size in given["shape"]]
        for extent, dim in zip(leaves(operands), given.get("broadcast_dims", [])):
            if result[dim].size == 1 and extent.root().size is None:
                extent.root().size = 1
            result[dim].meet(extent)
        return result
    if call.name == "slice":
        for extent, end in zip(operands[0], given["end_indices"]):
            extent.root().least = max(extent.root().least, _Extent(end).size or 0)
    elif call.name == "permute":
        return [operands[0][dim] for dim in given["dims"]]
    elif call.name in _REDUCTIONS and operands[0]:
        rank = len(operands[0])
        gone = {
            dim % rank for dim in leaves(given.get("dims", range(rank))) if isinstance(dim, int)
        }
        kept = [_Extent(1) if dim in gone else x for dim, x in enumerate(operands[0])]
        return kept if given.get("keepdim") else [x for d, x in enumerate(kept) if d not in gone]
    elif call.name in ("matmul", "linear"):
        operands[0][-1].meet(operands[1][-1 if call.name == "linear" else -2 % len(operands[1])])
    elif operands and set(given) <= {
        "b",
        "operands",
        "arg",
        "dtype",
        "a",
        "other",
        "condition",
        "divisor",
    }:
        return _elementwise(operands)
    return None


def _extents(record: Record) -> dict[int, list[_Extent]]:
    constants = {id(handle): value for handle, value, _ in record.constants}
    extents = {id(x.handle): [_Extent(size) for size in x.shape] for x in record.inputs}
    for call in record.calls:
        given = {
            key: [constants.get(id(x), x) for x in value]
            if isinstance(value, (list, tuple))
            else value
            for key, value in call.bound.arguments.items()
        }
        operands = [extents[id(x)] for x in leaves(given) if isinstance(x, Tensor)]
        with call.place.blamed(f"fd.ops.{call.name}"):
            found = _result(call, operands, given)
        for result in call.results:
            rank = result.rank or 0
            fits = found is not None and len(found) == rank
            extents[id(result)] = found if found and fits else [_Extent() for _ in range(rank)]
    return extents


def _seeded(defined: Input, extents: list[_Extent]) -> Any:
    if not isinstance(defined.handle, Tensor):
        number = {BOOLEAN: True, INTEGER: _ANY_SIZE}.get(kind_of(defined.dtype), 0.5)
        return [number] * len(defined.handle) if isinstance(defined.handle, list) else number
    roots = [extent.root() for extent in extents]
    open_sizes = [(x.least or _ANY_SIZE) if x.size is None else x.size for x in roots]
    shape = [found if size == -1 else size for size, found in zip(defined.shape, open_sizes)]
    strides, step = [0] * len(shape), 1
    for dim in reversed(defined.order):
        if dim not in defined.expanded:
            strides[dim], step = step, step * max(shape[dim], 1)
    return torch.empty_strided(shape, strides, dtype=torch_dtype(defined.dtype), device="meta")


def seeded_inputs(record: Record) -> list[Any]:
    """The tensors have no data."""
    extents = _extents(record)
    return [_seeded(defined, extents[id(defined.handle)]) for defined in record.inputs]
