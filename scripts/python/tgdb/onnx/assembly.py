"""Puts a model together from the nodes that a graph has kept as they were written."""

import dataclasses
import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ..errors import InputError
from ..graph import Graph, Node, Size, Value
from . import originals, storage

_FIRST_IR_WITH_CONSTANTS = 4  # before it, each initializer is an input too


@dataclasses.dataclass
class Part:
    model: Any  # as originals.py describes it
    operands: list[Value | None]
    results: list[Value]

    @property
    def node(self) -> Any:
        return self.model.graph.node[0]

    @property
    def named_operands(self) -> list[tuple[str, Value]]:
        return [(name, x) for name, x in zip(originals.operands_of(self.node), self.operands) if x]

    @property
    def named_results(self) -> list[tuple[str, Value]]:
        return list(zip(filter(None, self.node.output), self.results))


def _part_of(node: Node) -> Part:
    part = Part(
        originals.part_from(node.args["text"], node.source), node.args["operands"], node.results
    )
    is_given = [bool(name) for name in originals.operands_of(part.node)]
    results = list(filter(None, part.node.output))
    if is_given != [bool(x) for x in part.operands] or len(results) != len(part.results):
        raise InputError(f"the ONNX node that is kept for '{node.source}' has other operands")
    return part


def _declared_input(name: str, x: Value) -> Any:
    dims = [size.symbol or int(size) if isinstance(size, Size) else size for size in x.shape]
    return helper.make_tensor_value_info(name, storage.CODES[x.dtype], dims)


def _declared_result(name: str, x: Value, written: Any) -> Any:
    """As it was written, but that numbers are those of the present shape."""
    dims: list[Any] | None = [None] * len(x.shape)
    kind = written and written.type.tensor_type
    if kind and not kind.HasField("shape"):
        dims = None
    elif kind and len(kind.shape.dim) == len(x.shape):
        pairs = zip(kind.shape.dim, x.shape)
        dims = [
            int(size) if dim.HasField("dim_value") else dim.dim_param or None for dim, size in pairs
        ]
    return helper.make_tensor_value_info(name, storage.CODES[x.dtype], dims)


class Assembly:
    def __init__(self, graph: Graph) -> None:
        self.inputs, self.outputs = list(graph.inputs), list(graph.outputs)
        self.parts = [_part_of(node) for node in graph.nodes]
        self.header = self.parts[0].model
        self.names: dict[Value, str] = {}  # in the model
        self._taken: set[str] = set()
        for part in self.parts:
            for name, x in [*part.named_operands, *part.named_results]:
                self.name(x, name)
        for x in self.inputs:
            self.name(x, x.name)

    def name(self, x: Value, wanted: str) -> None:
        if x not in self.names:
            while wanted in self._taken:
                wanted += "_"
            self.names[x] = wanted
            self._taken.add(wanted)

    def check_assumptions(self) -> None:
        """A graph's file can be edited, and --set changes its sizes."""
        dims = [size for x in self.inputs for size in x.shape if isinstance(size, Size)]
        now: dict[str, Any] = {f"size {own.symbol}": int(own) for own in dims}
        for part in self.parts:
            for entry in part.model.metadata_props:
                given = {f"input {name}": x for name, x in part.named_operands}.get(entry.key)
                present = (
                    given.data.tolist() if given and given.data is not None else now.get(entry.key)
                )
                if present is not None and json.dumps(present) != entry.value:
                    raise InputError(
                        f"'{part.results[0].name}' was imported for the {entry.key} = "
                        f"{entry.value}, and holds for no other; give --set with the .onnx file"
                    )

    def _node_of(self, part: Part) -> Any:
        node = onnx.NodeProto()
        node.CopyFrom(part.node)
        names = [self.names[x] if x else "" for x in part.operands]
        count, results = len(node.input), iter(part.results)
        originals.rename_values(node, dict(zip(originals.captured_by(node), names[count:])))
        node.input[:] = names[:count]
        node.output[:] = [name and self.names[next(results)] for name in part.node.output]
        return node

    def _add_declarations(self, graph: Any) -> None:
        overridable = set()
        written: dict[Any, Any] = {}
        for part in self.parts:
            listed = {info.name for info in part.model.graph.input}
            overridable |= {x for name, x in part.named_operands if name in listed}
            infos = {info.name: info for info in part.model.graph.value_info}
            written |= {x: infos[name] for name, x in part.named_results if name in infos}
        lists_all = self.header.ir_version < _FIRST_IR_WITH_CONSTANTS
        inputs = (x for x in self.inputs if not x.is_constant or lists_all or x in overridable)
        graph.input.extend(_declared_input(self.names[x], x) for x in inputs)
        for x in dict.fromkeys(self.outputs):
            graph.output.append(_declared_result(self.names[x], x, written.pop(x, None)))
        graph.value_info.extend(
            _declared_result(self.names[x], x, own) for x, own in written.items()
        )

    def model(self) -> storage.Model:
        proto = onnx.ModelProto(ir_version=self.header.ir_version, producer_name="tgdb")
        proto.opset_import.extend(self.header.opset_import)
        called = (own for part in self.parts for own in part.model.functions)
        proto.functions.extend({originals.function_key(own): own for own in called}.values())
        proto.graph.name = "main"
        proto.graph.node.extend(map(self._node_of, self.parts))
        self._add_declarations(proto.graph)
        return storage.Model(
            proto,
            {self.names[x]: x.data for x in self.inputs if x.is_constant},
            {self.names[x]: x.data for x in self.inputs if not x.is_constant},
            [self.names[x] for x in self.outputs],
            {name: x.name for x, name in self.names.items()},
        )


def assembled(graph: Graph) -> storage.Model:
    assembly = Assembly(graph)
    assembly.check_assumptions()
    return assembly.model()


@functools.lru_cache(maxsize=1)
def _contents(path: Path, changed_at: int) -> Any:
    return storage.load(path)


def _constants_of(graph: Any, folder: Path) -> Iterable[tuple[str, Any]]:
    for tensor in graph.initializer:
        yield tensor.name, storage.array_of(tensor, folder)
    for node in filter(originals.is_constant, graph.node):
        value = helper.get_attribute_value(node.attribute[0])
        is_tensor = isinstance(value, onnx.TensorProto)
        yield node.output[0], storage.array_of(value, folder) if is_tensor else value


def _has_same_bits(given: Any, array: Any) -> bool:
    is_of_type = getattr(given, "dtype", array.dtype) == array.dtype
    return bool(
        is_of_type
        and np.shape(given) == array.shape
        and bytes(np.asarray(given, array.dtype).tobytes()) == array.tobytes()
    )


def _takes(info: Any, array: Any) -> bool:
    kind = info.type.tensor_type
    dims = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in kind.shape.dim]
    fits = len(dims) == array.ndim and all(
        dim in (-1, size) for dim, size in zip(dims, array.shape)
    )
    return fits and kind.elem_type == helper.np_dtype_to_tensor_dtype(array.dtype)


def as_own_file(model: storage.Model, path: Path) -> storage.Model | None:
    """If the file still is this model, that with the file's names for its inputs."""
    try:
        graph = _contents(path, path.stat().st_mtime_ns).graph
    except (OSError, InputError):
        return None
    nodes = [node for node in graph.node if not originals.is_constant(node)]
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [info for info in graph.input if info.name not in constants]
    is_same = (
        (len(nodes), len(inputs)) == (len(model.proto.graph.node), len(model.inputs))
        and [info.name for info in graph.output] == model.results
        and all(map(_takes, inputs, model.inputs.values()))
        and [originals.public_copy(own, path.parent) for own in nodes] == [*model.proto.graph.node]
        and all(
            name not in model.constants or _has_same_bits(given, model.constants[name])
            for name, given in _constants_of(graph, path.parent)
        )
    )
    named = {info.name: array for info, array in zip(inputs, model.inputs.values())}
    return dataclasses.replace(model, inputs=named) if is_same else None
