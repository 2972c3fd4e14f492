"""A graph as a script for nvFuser. Needs no PyTorch."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import memory_of
from ..builder.data import MOST_INLINE, write_atomically, write_named_by_contents
from ..graph import Size
from ..target import Format, Graph, Node, Value
from . import export_pointwise, export_reductions, export_shapes  # noqa: F401 (they fill RULES)
from .dtypes import NARROW_FLOATS, TORCH_NAMES
from .listing import RULES, Listing, Variable, data_type, spelt

_SCRIPT = """\
{imports}import torch

try:
    from nvfuser_direct import DataType, FusionDefinition
except ImportError:
    from nvfuser import DataType, FusionDefinition


def nvfuser_fusion(fd: FusionDefinition) -> None:
{definition}
{helpers}

with FusionDefinition() as fd:
    nvfuser_fusion(fd)

inputs = [
{inputs}]
outputs = fd.execute(inputs)
"""

_STRIDED = """

def strided(values, strides):
    span = 1 + sum((size - 1) * stride for size, stride in zip(values.shape, strides))
    places = torch.arange(span, device=values.device).as_strided(values.shape, strides)
    return values.new_zeros(span).index_put((places,), values).as_strided(values.shape, strides)
"""

_STORED = """

def stored(offset, count, dtype):
    with Path(__file__).with_name({name!r}).open("rb") as file:
        file.seek(offset)
        return torch.frombuffer(bytearray(file.read(count)), dtype=dtype)
"""


def _is_row_major(value: Value) -> bool:
    step = 1
    for size, stride in zip(value.shape[::-1], value.strides[::-1]):
        if size != 1 and stride != step:
            return 0 in value.shape
        step *= size
    return True


def _layout(value: Value) -> dict[str, Any]:
    """The contiguity is listed from the outermost dim in memory, with None for a broadcast."""
    shape, strides, rank = value.shape, value.strides, len(value.shape)
    if _is_row_major(value):
        flags = [None if size == 1 else 0 not in shape for size in shape]
        return {"contiguity": flags, "stride_order": list(range(rank))[::-1]}
    real = [dim for dim in range(rank) if shape[dim] != 1 and strides[dim] != 0]
    by_stride = iter(sorted(real, key=lambda dim: -strides[dim]))
    inner_first = [next(by_stride) if dim in real else dim for dim in range(rank)][::-1]
    flags, step = [], 1
    for dim in inner_first:
        flags.insert(0, strides[dim] == step if dim in real else None)
        step = strides[dim] * shape[dim] if dim in real else step
    return {"contiguity": flags, "stride_order": [inner_first.index(dim) for dim in range(rank)]}


def _define_input(s: Listing, value: Value) -> None:
    dtype = data_type(value.dtype)
    if value.is_scalar:
        [s.variables[value]] = s.several("define_scalar", [(value.dtype, None)], None, dtype=dtype)
        return
    shape = [-1 if isinstance(size, Size) and size > 1 else size for size in value.shape]
    keywords = {"shape": shape, "dtype": dtype, "is_cpu": _is_on_host(value), **_layout(value)}
    [s.variables[value]] = s.several("define_tensor", [(value.dtype, value.shape)], **keywords)
    for dim, size in enumerate(value.shape):
        if isinstance(size, Size) and size.symbol and size > 1:
            s.dims.setdefault(size.symbol, (s.variables[value], dim))


def _is_on_host(value: Value) -> bool:
    return value.is_on_host and not value.shape


def _definition(graph: Graph) -> list[str]:
    s = Listing()
    for value in graph.inputs:
        _define_input(s, value)
    for node in graph.nodes:
        made = RULES[node.op][0](s, node)
        for result, x in zip(node.results, made if isinstance(made, list) else [made]):
            s.variables[result] = s.cast(x, result.dtype)
    _add_outputs(s, graph)
    return s.lines


def _as_contents(s: Listing, x: Variable, target: Value) -> Variable | None:
    """From the storage of a strided input. None if that has gaps or overlaps."""
    if _is_row_major(target) and x.shape == target.shape:
        return x
    layout = _layout(target)
    if False in layout["contiguity"] or x.shape != [math.prod(target.shape)]:
        return None
    order = sorted(range(len(target.shape)), key=lambda dim: -layout["stride_order"][dim])
    in_memory = s.reshape(x, [target.shape[dim] for dim in order])
    dims = [order.index(dim) for dim in range(len(order))]
    return s.op("permute", x.dtype, target.shape, in_memory, dims=dims) if dims else in_memory


def _add_outputs(s: Listing, graph: Graph) -> None:
    inputs = {value.name: value for value in graph.inputs}
    targets = [None] * (len(graph.outputs) - len(graph.written))
    taken = [s.variables[value] for value in graph.inputs]
    for output, target in zip(graph.outputs, [*targets, *map(inputs.get, graph.written)]):
        x = s.operand(output)
        if x.shape is None:
            x = s.op("full", x.dtype, [], shape=[], fill_value=x, dtype=data_type(x.dtype))
        elif x in taken:  # an output is a tensor of its own
            x = s.op("set", x.dtype, x.shape, x)
        taken.append(x)
        if target and (contents := _as_contents(s, x, target)):
            s.lines.append(f"fd.add_output({contents.name}, {s.variables[target].name})")
        else:
            s.lines.append(f"fd.add_output({x.name})")


def _input_text(value: Value, chunks: list[memoryview]) -> str:
    """Large data is added to `chunks`."""
    data = np.asarray(value.data, order="C")
    if value.is_scalar:
        return spelt(data.item())
    dtype = f"torch.{TORCH_NAMES[value.dtype]}"
    if data.size <= MOST_INLINE:
        numbers = data.astype(np.float32) if value.dtype in NARROW_FLOATS else data
        text = f"torch.tensor({spelt(numbers.reshape(-1).tolist())}, dtype={dtype})"
    else:
        text = f"stored({sum(map(len, chunks))}, {data.nbytes}, {dtype})"
        chunks.append(memory_of(data))
    text += f".reshape({spelt(value.shape)})" + ("" if _is_on_host(value) else '.to("cuda")')
    return text if _is_row_major(value) else f"strided({text}, {spelt(value.strides)})"


class NvfuserScripts(Format):
    def takes(self, node: Node) -> bool:
        """A scalar that the graph computes is a tensor of rank 0 in the script."""
        gives_scalar = any(result.is_scalar for result in node.results) and node.op != "item"
        return node.op in RULES and not gives_scalar and bool(RULES[node.op][1](node))

    def write(self, graph: Graph, path: Path) -> Path | None:
        definition = _definition(graph)
        chunks: list[memoryview] = []
        inputs = [_input_text(value, chunks) for value in graph.inputs]
        data_path = write_named_by_contents(path, ".bin", chunks) if chunks else None
        helpers = _STORED.format(name=data_path.name) if data_path else ""
        script = _SCRIPT.format(
            imports="from pathlib import Path\n\n" if data_path else "",
            definition="\n".join(f"    {line}" for line in definition or ["pass"]),
            helpers=helpers + ("" if all(map(_is_row_major, graph.inputs)) else _STRIDED),
            inputs="".join(f"    {text},\n" for text in inputs),
        )
        write_atomically(path, [script.encode()])
        return data_path
