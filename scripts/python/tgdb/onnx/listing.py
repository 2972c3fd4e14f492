"""A model as text, with a line for each node."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from onnx import TensorProto, helper, numpy_helper

_MOST_SHOWN = 8


def _type_text(code: int, dims: Any) -> str:
    return f"{TensorProto.DataType.Name(code).lower()}[{', '.join(map(str, dims))}]"


def _declaration(info: Any) -> str:
    kind = info.type.tensor_type
    dims = [dim.dim_param or dim.dim_value for dim in kind.shape.dim]
    return f"{info.name}: {_type_text(kind.elem_type, dims)}"


def _constant(tensor: Any) -> str:
    text = _type_text(tensor.data_type, tensor.dims)
    if tensor.data_location == TensorProto.EXTERNAL:
        return text
    array = numpy_helper.to_array(tensor)
    return f"{text} = {array.tolist()}" if array.size <= _MOST_SHOWN else text


def _attribute(attribute: Any) -> str:
    value = helper.get_attribute_value(attribute)
    if isinstance(value, TensorProto):
        value = _constant(value)
    return f"{attribute.name}={value.decode() if isinstance(value, bytes) else value}"


def _line(node: Any, sources: Collection[str]) -> str:
    attributes = sorted(map(_attribute, node.attribute))
    kind = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
    line = f"{', '.join(node.output)} = {kind}({', '.join([*node.input, *attributes])})"
    stems = (name.partition("/")[0] for name in [*node.output, node.name])
    source = next((stem for stem in stems if stem in sources), None)
    return f"{line}  # {source}" if source else line


def listing(proto: Any, sources: Collection[str]) -> str:
    """`sources` has the names of the nodes in the user's graph."""
    graph = proto.graph
    lines = [f"input {_declaration(info)}" for info in graph.input]
    lines += sorted(f"const {tensor.name}: {_constant(tensor)}" for tensor in graph.initializer)
    lines += [_line(node, sources) for node in graph.node]
    lines += [f"output {_declaration(info)}" for info in graph.output]
    return "\n".join(lines) + "\n"
