"""A model as text, with a line for each node. Small constants stand where they are used."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from onnx import TensorProto, helper, numpy_helper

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


def _attribute(attribute: Any) -> str:
    value = helper.get_attribute_value(attribute)
    if isinstance(value, TensorProto):
        value = _constant(value)
    return f"{attribute.name}={value.decode() if isinstance(value, bytes) else value}"


def _line(node: Any, literals: Mapping[str, str], sources: Collection[str]) -> str:
    operands = [literals.get(name, name) for name in node.input]
    attributes = sorted(map(_attribute, node.attribute))
    kind = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
    line = f"{', '.join(node.output)} = {kind}({', '.join(operands + attributes)})"
    stems = (name.partition("/")[0] for name in [*node.output, node.name])
    source = next((stem for stem in stems if stem in sources), None)
    return f"{line}  # {source}" if source else line


def listing(proto: Any, sources: Collection[str]) -> str:
    """`sources` has the names of the nodes in the user's graph."""
    graph = proto.graph
    lines = [f"input {_declaration(info)}" for info in graph.input]
    literals = {own.name: _constant(own) for own in graph.initializer if _is_small(own)}
    large = (own for own in graph.initializer if own.name not in literals)
    lines += sorted(f"const {own.name}: {_constant(own)}" for own in large)
    lines += [_line(node, literals, sources) for node in graph.node]
    lines += [f"output {_declaration(info)}" for info in graph.output]
    return "\n".join(lines) + "\n"
