"""Translates a graph node by node."""

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import helper

from ...errors import UnavailableError
from ...graph import Graph, Node, Size, Value
from ..assembly import assembled
from ..originals import operands_of, rename_values
from ..storage import CODES, Model
from . import activations, layers, movement, pointwise, reductions  # noqa: F401
from .builder import Builder, DeclinedError, Tensor, is_tame, need
from .call import TRANSLATIONS, Call
from .control import CONTROL, Control
from .kernels import OPSET, is_written

_IR_VERSION = 10
_TAKE_EMPTY_OPERANDS = ("cat", "sum", "prod", "matmul")


def _translate(b: Builder, node: Node, tensors: Mapping[Value, Tensor]) -> list[Tensor]:
    need(node.op in TRANSLATIONS and node.results)
    need(all(is_written(value.dtype) for value in [*node.operands, *node.results]))
    need(node.op == "full" or all(0 not in value.shape for value in node.results))
    need(node.op in _TAKE_EMPTY_OPERANDS or all(0 not in x.shape for x in node.operands))
    b.source, b.half_roundings = node.source, 0
    results = TRANSLATIONS[node.op](Call(b, node, tensors))
    need(b.half_roundings <= 1)  # ATen computes in f32, and rounds once
    tensors_made = [results] if isinstance(results, Tensor) else results
    return [b.cast(tensor, value.dtype) for tensor, value in zip(tensors_made, node.results)]


def can_translate(node: Node, needs_kernels: bool = True) -> bool:
    if node.op in CONTROL:
        return all(value.dtype in CODES for value in [*node.operands, *node.results])
    try:
        _translate(
            Builder(needs_kernels), node, {x: Tensor(x.name, x.dtype) for x in node.operands}
        )
    except DeclinedError:
        return False
    return True


def _size_text(size: int) -> str:
    if not isinstance(size, Size):
        return str(size)
    if size.symbol:
        return size.symbol
    a, b = map(_size_text, size.operands)
    return (
        f"{size.operator}({a}, {b})"
        if size.operator in ("min", "max")
        else f"({a} {size.operator} {b})"
    )


def _declared(name: str, value: Value) -> Any:
    shape = [_size_text(size) if isinstance(size, Size) else size for size in value.shape]
    return helper.make_tensor_value_info(name, CODES[value.dtype], shape)


class _Export:
    def __init__(self) -> None:
        self.b = Builder(needs_kernels=False)  # what lacks one was declined, where that matters
        self.tensors: dict[Value, Tensor] = {}
        self.inputs: dict[str, Value] = {}
        self.outputs: dict[str, Value] = {}

    def bind(self, value: Value, tensor: Tensor) -> None:
        self.tensors[value] = tensor
        for dim, size in enumerate(value.shape):
            if isinstance(size, Size) and size.symbol:
                self.b.dims.setdefault(size.symbol, (tensor, dim))

    def add_input(self, value: Value) -> None:
        name = self.b.new_name(value.name)
        self.bind(value, Tensor(name, value.dtype, is_tame(value.data)))
        if value.is_constant:
            self.b.constants[name] = value.data
        else:
            self.inputs[name] = value

    def add_nodes(self, graph: Graph) -> None:
        for node in graph.nodes:
            if node.op in CONTROL:
                self.b.source = node.source
                made = CONTROL[node.op](
                    Control(self.b, node, self.tensors.__getitem__, self.inline)
                )
            else:
                made = _translate(self.b, node, self.tensors)
            for value, tensor in zip(node.results, made):
                self.bind(value, tensor)

    def inline(self, region: Graph, arguments: Sequence[Tensor]) -> list[Tensor]:
        self.tensors.update(zip(region.inputs, arguments))
        self.add_nodes(region)
        return [self.tensors[value] for value in region.outputs]

    def add_output(self, value: Value) -> None:
        """Each needs a name of its own, and a node that gives it."""
        self.b.source = getattr(value, "name", "size")
        if isinstance(value, int):
            tensor, value = self.b.size(value), Value("size", "i64", [], [], True, False, False)
        else:
            tensor = self.tensors[value]
        name = tensor.name
        if name in self.outputs or name in self.inputs or name in self.b.constants:
            name = self.b.node("Identity", [tensor])[0]
        self.outputs[name] = value

    def name_outputs(self) -> None:
        """As the graph does. An inner value that has such a name gives way."""
        places = {value.name: name for name, value in reversed(self.outputs.items())}
        wanted = places.keys() - self.inputs.keys() - self.b.constants.keys()
        renamed = {name: f"{name}/0" for name in wanted} | {places[name]: name for name in wanted}
        for node in self.b.nodes:
            rename_values(node, renamed)
        self.outputs = {renamed.get(name, name): value for name, value in self.outputs.items()}

    def model(self) -> Model:
        used, nodes = set(self.outputs), []
        for node in reversed(self.b.nodes):
            if used.intersection(node.output):
                used.update(operands_of(node))
                nodes.append(node)
        inputs = {name: x for name, x in self.inputs.items() if name in used or not x.is_scalar}
        ends = ([_declared(*pair) for pair in own.items()] for own in (inputs, self.outputs))
        proto = helper.make_model(
            helper.make_graph(nodes[::-1], "main", *ends),
            producer_name="tgdb",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        constants = {name: array for name, array in self.b.constants.items() if name in used}
        data = {name: value.data for name, value in inputs.items()}
        sources = {name: name.partition("/")[0] for node in nodes for name in node.output}
        return Model(proto, constants, data, list(self.outputs), sources)


def model_of(graph: Graph) -> Model:
    """A value is named after its source node, with /1, /2 and so on if that gives several."""
    if graph.language:
        return assembled(graph)
    export = _Export()
    for value in graph.inputs:
        if is_written(value.dtype):
            export.add_input(value)
    export.add_nodes(graph)
    for value in graph.outputs:
        if isinstance(value, Value) and not is_written(value.dtype):
            raise UnavailableError(f"ONNX has no ops on {value.dtype}, which '{value.name}' has")
        export.add_output(value)
    export.name_outputs()
    return export.model()
