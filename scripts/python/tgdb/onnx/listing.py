"""A model as text, with a line for each node. Small constants stand where they are used."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper

_MOST_SHOWN = 8


def _type_text(code: int, dims: Any) -> str:
    return f"{TensorProto.DataType.Name(code).lower()}[{', '.join(map(str, dims))}]"


def _declaration(info: Any) -> str:
    kind = info.type.tensor_type
    dims = [dim.dim_param or dim.dim_value for dim in kind.shape.dim]
    return f"{info.name}: {_type_text(kind.elem_type, dims)}"


def _is_small(tensor: Any) -> bool:
    return tensor.data_location != TensorProto.EXTERNAL and math.prod(tensor.dims) <= _MOST_SHOWN


def _constant(tensor: Any) -> str:
    if _is_small(tensor):
        return str(numpy_helper.to_array(tensor).tolist())
    return _type_text(tensor.data_type, tensor.dims)


def kind_of(node: Any) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def _value_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    if isinstance(value, TensorProto):
        return _constant(value)
    if isinstance(value, GraphProto):
        return f"{{{'; '.join(_line(node, {}, {}) for node in value.node)}}}"
    if isinstance(value, float):
        return str(np.float32(value))
    return (
        value.decode(errors="replace") if isinstance(value, bytes) else " ".join(str(value).split())
    )


def attribute_text(attribute: Any) -> str:
    return f"{attribute.name}={_value_text(helper.get_attribute_value(attribute))}"


def _line(node: Any, literals: Mapping[str, str], sources: Mapping[str, str]) -> str:
    operands = [literals.get(name, name) for name in node.input]
    attributes = sorted(map(attribute_text, node.attribute))
    line = f"{', '.join(node.output)} = {kind_of(node)}({', '.join(operands + attributes)})"
    names = [*node.output, node.name, node.name.partition("/")[0]]
    source = next((sources[name] for name in names if name in sources), None)
    return f"{line}  # {source}" if source else line


def listing(proto: Any, sources: Mapping[str, str]) -> str:
    """`sources` has the node of the user's graph for each name in the model."""
    graph = proto.graph
    lines = [f"input {_declaration(info)}" for info in graph.input]
    literals = {own.name: _constant(own) for own in graph.initializer if _is_small(own)}
    large = (own for own in graph.initializer if own.name not in literals)
    lines += sorted(f"const {own.name}: {_constant(own)}" for own in large)
    lines += [_line(node, literals, sources) for node in graph.node]
    lines += [f"output {_declaration(info)}" for info in graph.output]
    return "\n".join(lines) + "\n"
