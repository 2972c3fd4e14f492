"""The reducer's edits, made on a model's own nodes. core/reduce/reimport.c asks for them."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import LentOrInline, dtype_name
from ..graph import Graph, Size, Value
from . import originals
from .assembly import Assembly, Part
from .read.model import spell_model

_LEAST_GENERAL_SIZE = 2  # compilers specialise on 0 and 1
_SHAPE_OPERANDS = {"Reshape": 1, "Expand": 1, "ConstantOfShape": 0, "Resize": 3}
_SIZE_ATTRIBUTES = ("hidden_size", "group", "shape")


def _replace(a: Assembly, others: Mapping[Value, Value]) -> None:
    def other(x: Value) -> Value:
        return other(others[x]) if x in others else x

    a.outputs = list(map(other, a.outputs))
    for part in a.parts:
        part.operands = [x and other(x) for x in part.operands]


def _cut(a: Assembly, cut: Mapping[Value, Any]) -> None:
    """A node that has other results stays, and this one gets a new name."""
    inputs = {x: dataclasses.replace(x, data=data, is_constant=False) for x, data in cut.items()}
    _replace(a, inputs)
    for old, new in inputs.items():
        a.names[new] = a.names.pop(old)
        old.name += "_unused"
        a.name(old, f"{a.names[new]}_unused")
    a.inputs += inputs.values()


def _prune(a: Assembly) -> None:
    used: set[Value | None] = set(a.outputs)
    needed = []
    for part in reversed(a.parts):
        if used.intersection(part.results):
            used.update(part.operands)
            needed.append(part)
    a.parts, a.inputs = needed[::-1], [x for x in a.inputs if x in used]


def _follow_data(inputs: Sequence[Value], makes_static: bool) -> bool:
    """A symbol stays if all its dims still agree. True if a shape has changed."""
    pairs = {x: list(zip(x.shape[len(x.shape) - x.data.ndim :], x.data.shape)) for x in inputs}
    lengths: dict[str | None, set[int]] = {}
    for old, new in (pair for own in pairs.values() for pair in own):
        lengths.setdefault(getattr(old, "symbol", None), set()).add(new)

    def size(old: int, new: int) -> int:
        symbol = getattr(old, "symbol", None)
        is_general = new == old or new >= _LEAST_GENERAL_SIZE
        if makes_static or not symbol or len(lengths[symbol]) > 1 or not is_general:
            return new
        own = Size(new)
        own.symbol = symbol
        return own

    has_changed = any(x.shape != list(x.data.shape) for x in inputs)
    for x in inputs:
        x.dtype, x.shape = dtype_name(x.data.dtype), [size(*pair) for pair in pairs[x]]
    return has_changed


def _forget_inner_shapes(part: Part) -> None:
    for node in originals.nodes_in(part.node):
        for graph in originals.graphs_in(node):
            for info in [*graph.input, *graph.output, *graph.value_info]:
                for dim in info.type.tensor_type.shape.dim:
                    dim.Clear()


def _resize(part: Part, old: int, new: int) -> None:
    place = _SHAPE_OPERANDS.get(part.node.op_type, len(part.operands))
    shape = part.operands[place] if place < len(part.operands) else None
    if shape and shape.data is not None:
        shape.data = np.where(shape.data == old, new, shape.data)
    for attribute in part.node.attribute:
        if attribute.name in _SIZE_ATTRIBUTES:
            attribute.ints[:] = [new if size == old else size for size in attribute.ints]
            if attribute.i == old:
                attribute.i = new


def reimport(graph: Graph, edit: Mapping[str, Any], lent: Sequence[Any]) -> str:
    """`lent` has the inputs' data as it now is, and then that of the cut values."""
    a = Assembly(graph)
    values = {x.name: x for x in a.names}
    _replace(a, {values[x]: values[other] for x, other in edit["bypass"].items()})
    _cut(a, {values[x]: data for x, data in zip(edit["cut"], lent[len(graph.inputs) :])})
    _prune(a)
    old, new = edit["resize"]
    has_new_shapes = _follow_data(a.inputs, edit["static"])
    for part in a.parts:
        if has_new_shapes:
            _forget_inner_shapes(part)
        if old != new:
            _resize(part, old, new)
    return spell_model(a.model(), Path(), {}, LentOrInline(lent))[0].text()
