"""A model's nodes as they were written, which a graph keeps beside the ops that spell them.

Each is kept as a small model in base64: the node, its opsets, the functions that it calls and the
types that were declared for its results. Its operands are its inputs, and then the outer values
that its graphs use.
"""

import base64
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, numpy_helper

from ..errors import InputError
from . import storage
from .listing import attribute_text, kind_of

LANGUAGE = "onnx"
_LONGEST_ATTRIBUTE = 60  # in a label


def graphs_in(node: Any) -> Iterator[Any]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def nodes_in(node: Any) -> Iterator[Any]:
    """Itself, and those of its graphs at any depth."""
    yield node
    for graph in graphs_in(node):
        for inner in graph.node:
            yield from nodes_in(inner)


def captured_by(node: Any) -> list[str]:
    names: dict[str, None] = {}
    for graph in graphs_in(node):
        own = {"", *(x.name for x in [*graph.input, *graph.initializer])}
        for inner in graph.node:
            names |= dict.fromkeys(x for x in operands_of(inner) if x not in own)
            own.update(inner.output)
        names |= dict.fromkeys(x.name for x in graph.output if x.name not in own)
    return list(names)


def operands_of(node: Any) -> list[str]:
    return [*node.input, *captured_by(node)]


def rename_values(node: Any, renamed: Mapping[str, str]) -> None:
    for inner in nodes_in(node):
        inner.input[:] = [renamed.get(name, name) for name in inner.input]
        inner.output[:] = [renamed.get(name, name) for name in inner.output]
        for graph in graphs_in(inner):
            for info in [*graph.input, *graph.output]:
                info.name = renamed.get(info.name, info.name)


def is_constant(node: Any) -> bool:
    """Such a node is kept as a constant, as runtimes do."""
    return kind_of(node) == "Constant"


def _make_public(message: Any, folder: Path) -> None:
    """Exporters put stack traces in the remarks. External data is taken in."""
    if isinstance(message, TensorProto) and message.data_location == TensorProto.EXTERNAL:
        message.CopyFrom(numpy_helper.from_array(storage.array_of(message, folder), message.name))
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.type == field.TYPE_MESSAGE:
            for item in [value] if hasattr(value, "ListFields") else value:
                _make_public(item, folder)


def public_copy(message: Any, folder: Path) -> Any:
    copy = type(message)()
    copy.CopyFrom(message)
    _make_public(copy, folder)
    return copy


def label_of(node: Any) -> str:
    texts = (attribute_text(own) for own in node.attribute if own.type != own.GRAPH)
    shown = [
        text if len(text) <= _LONGEST_ATTRIBUTE else f"{text.partition('=')[0]}=..."
        for text in texts
    ]
    return kind_of(node) + (f"<{', '.join(shown)}>" if shown else "")


def function_key(function: Any) -> tuple[str, str, str]:
    return function.domain, function.name, function.overload


class Originals:
    """Of one model."""

    def __init__(self, proto: Any, folder: Path) -> None:
        self.proto, self.folder, graph = proto, folder, proto.graph
        self.declared = {info.name: info for info in [*graph.value_info, *graph.output]}
        self.functions = {function_key(own): own for own in proto.functions}
        self.overridable = {x.name for x in graph.input} & {x.name for x in graph.initializer}

    def _called_by(self, node: Any) -> list[Any]:
        called, waiting = {}, [node]
        while waiting:
            for inner in nodes_in(waiting.pop()):
                key = inner.domain, inner.op_type, inner.overload
                if key in self.functions and key not in called:
                    called[key] = self.functions[key]
                    waiting += self.functions[key].node
        return list(called.values())

    def text_of(self, node: Any, assumed: Mapping[str, Any]) -> str:
        """`assumed` has the sizes and inputs for which alone its spelling holds."""
        part = onnx.ModelProto(ir_version=self.proto.ir_version, functions=self._called_by(node))
        part.opset_import.extend(self.proto.opset_import)
        part.graph.node.append(node)
        part.graph.value_info.extend(self.declared[x] for x in node.output if x in self.declared)
        for name in operands_of(node):
            if name in self.overridable:
                part.graph.input.add(name=name)
        _make_public(part, self.folder)
        for key, value in assumed.items():
            part.metadata_props.add(key=key, value=json.dumps(value))
        return base64.b64encode(part.SerializeToString()).decode()


def part_from(text: str, name: str) -> Any:
    """`name` is that of a result."""
    try:
        part = onnx.ModelProto.FromString(base64.b64decode(text, validate=True))
        (_,) = part.graph.node
        _make_public(part.graph, Path("/dev/null"))  # so it can name no file
        for function in part.functions:
            _make_public(function, Path("/dev/null"))
    except Exception as error:
        raise InputError(f"the ONNX node that is kept for '{name}' is damaged") from error
    return part
