"""The reducer's edits, made on a function's own ops. core/reduce/reimport.c asks for them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..arrays import LentOrInline, dtype_name
from ..errors import InputError
from ..graph import Graph, Value
from . import module, originals
from .originals import Part
from .read.function import Reader
from .syntax import Block

_SIZE_ATTRIBUTES = ("limit_indices", "slice_sizes", "window_dimensions", "fft_length", "k")


def _needed(parts: Sequence[Part], outputs: Sequence[Value]) -> tuple[list[Part], set[Value]]:
    used, needed = set(outputs), []
    for part in reversed(parts):
        if used.intersection(part.results):
            used.update(part.operands)
            needed.append(part)
    return needed[::-1], used


def _new_sizes(inputs: Sequence[Value], resize: Sequence[int]) -> dict[int, int]:
    """Types are written out, so all the dims of one length must change alike."""
    sizes = {resize[0]: resize[1]} if resize[0] != resize[1] else {}
    for x in inputs:
        if (x.dtype, len(x.shape)) != (dtype_name(x.data.dtype), x.data.ndim):
            raise InputError(f"{x.name} cannot change its dtype or its rank")
        sizes |= {old: new for old, new in zip(x.shape, x.data.shape) if old != new}
        x.shape = list(x.data.shape)
    return sizes


def _resize(part: Part, sizes: Mapping[int, int]) -> None:
    def resized(text: str) -> str:
        return re.sub(r"(?<![A-Za-wyz\d])\d+", lambda x: str(sizes.get(int(x[0]), x[0])), text)

    def retyped(text: str) -> str:
        return re.sub(r"(?<=tensor<)(\d+x)+", lambda x: resized(x[0]), text)

    values = {x: dataclasses.replace(x, type=retyped(x.type)) for x in part.block.arguments}
    part.block = Block([*values.values()], [part.block.ops[0].copied(values, retyped)])
    for op in part.block.ops[0].walk():
        for name, text in op.attributes.items():
            op.attributes[name] = (
                resized(text)
                if name in _SIZE_ATTRIBUTES
                else retyped(text)
                if name == "value"
                else text
            )


def reimport(graph: Graph, edit: Mapping[str, Any], lent: Sequence[Any]) -> str:
    """`lent` has the inputs' data as it now is, and then that of the cut values."""
    parts = [*map(originals.part_of, graph.nodes)]
    named = {x.name: x for x in [*graph.inputs, *(x for part in parts for x in part.results)]}
    others = {named[x]: named[other] for x, other in edit["bypass"].items()}
    cut = []
    for name, data in zip(edit["cut"], lent[len(graph.inputs) :]):
        cut.append(dataclasses.replace(named[name], data=data, is_constant=False))
        others[named[name]] = cut[-1]
        named[name].name += "_unused"

    def other(x: Value) -> Value:
        return other(others[x]) if x in others else x

    for part in parts:
        part.operands = [*map(other, part.operands)]
    outputs = [*map(other, graph.outputs)]
    parts, used = _needed(parts, outputs)
    inputs = [x for x in [*graph.inputs, *cut] if x in used]
    if sizes := _new_sizes(inputs, edit["resize"]):
        for part in parts:
            _resize(part, sizes)
    function = originals.assembled(inputs, parts, outputs)
    if sizes or others:
        module.checked(module.module_text(function))
    arguments, reader = [x.data for x in inputs if not x.is_constant], Reader(LentOrInline(lent))
    reader.read_call(function, arguments)
    return reader.builder.text()
