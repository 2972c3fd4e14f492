"""A function's ops as they were written, which a graph keeps beside the ops that spell them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from ..errors import InputError
from ..graph import Graph, Node
from ..graph import Value as GraphValue
from . import syntax
from .module import Function
from .syntax import Block, Op, Value
from .types import ELEMENTS, TensorType, dense_attribute, tensor_type

LANGUAGE = "stablehlo"
_FOR_DEVICES = ("sdy.", "mhlo.sharding")  # they name a mesh, and change no value
_AS_BARRIER = ("stablehlo.custom_call", "sdy.sharding_constraint", "sdy.reshard")


def is_name(label: str) -> bool:
    return bool(re.fullmatch(r"\w+", label, re.A))


def can_be_kept(op: Op) -> bool:
    values = (x for inner in op.walk() for x in [*inner.operands, *inner.results])
    return all(x.type.startswith("tensor<") and "?" not in x.type for x in values)


def text_of(op: Op) -> str:
    """A function of the op's operands, with no file's name in it."""
    block = Block([Value(x.type) for x in op.all_operands()])
    own = op.copied(dict(zip(op.all_operands(), block.arguments)))
    own.operands = block.arguments[: len(op.operands)]
    for inner in own.walk():
        inner.location = ""
        inner.attributes = {
            k: x for k, x in inner.attributes.items() if not k.startswith(_FOR_DEVICES)
        }
        if inner.name in _AS_BARRIER and len(inner.operands) == len(inner.results):
            inner.name, inner.attributes = "stablehlo.optimization_barrier", {}
    block.ops = [own]
    return syntax.printed(Op("tgdb.part", [], [], regions=[block]), {})


@dataclasses.dataclass
class Part:
    block: Block  # of one op
    operands: list[GraphValue]
    results: list[GraphValue]


def part_of(node: Node) -> Part:
    """A stranger's graph must not make the compiler call anything."""
    damaged = InputError(f"the StableHLO op that is kept for '{node.source}' is damaged")
    try:
        ((block,), operands) = syntax.parse(node.args["text"]).regions, node.args["operands"]
        (op,) = block.ops
    except (InputError, ValueError) as error:
        raise damaged from error
    is_whole = (len(block.arguments), len(op.results)) == (len(operands), len(node.results))
    if (
        not is_whole
        or not all(operands)
        or "custom_call" in node.args["text"]
        or "\\" in node.args["text"]
    ):
        raise damaged
    return Part(block, operands, node.results)


def assembled(
    inputs: Sequence[GraphValue], parts: Sequence[Part], outputs: Sequence[GraphValue]
) -> Function:
    """Each value's location is its name. The constants among the inputs are no arguments."""
    body, values = Block(), dict[GraphValue, Value]()
    elements = {
        x: tensor_type(own.type).element
        for part in parts
        for x, own in zip(part.operands, part.block.arguments)
    }
    for x in inputs:
        element, location = elements.get(x, ELEMENTS[x.dtype]), syntax.quoted(x.name)
        values[x] = Value(str(TensorType(tuple(map(int, x.shape)), element)), location)
        if x.is_constant:
            attributes = {"value": dense_attribute(x.data, element)}
            body.ops.append(
                Op("stablehlo.constant", [], [values[x]], attributes, location=location)
            )
        else:
            body.arguments.append(values[x])
    for part in parts:
        op = part.block.ops[0].copied(
            {own: values[x] for own, x in zip(part.block.arguments, part.operands)}
        )
        for inner in op.walk():
            inner.location = syntax.quoted(
                ",".join(x.name for x in part.results)
                if inner is op
                else f"{part.results[0].name}/"
            )
        values.update(zip(part.results, op.results))
        body.ops.append(op)
    body.ops.append(Op("func.return", [values[x] for x in outputs], []))
    return Function("main", body, [])


def function_of(graph: Graph) -> Function:
    return assembled(graph.inputs, [*map(part_of, graph.nodes)], graph.outputs)


def arguments_of(graph: Graph) -> list[Any]:
    return [x.data for x in graph.inputs if not x.is_constant]
