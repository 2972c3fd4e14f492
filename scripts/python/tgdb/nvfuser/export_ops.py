"""ATen's other ops as calls of fd.ops."""

from __future__ import annotations

from typing import Any

from ..graph import Node
from .dtypes import BOOLEAN, INTEGER, REAL, kind_of, widened
from .listing import Listing, Variable, data_type
from .rules import call_like, first_argument, has_only_tensors, rule


@rule("_to_copy", "prims.convert_element_type", "alias", "detach", "item")
def _same(s: Listing, node: Node) -> Variable:
    return s.operand(first_argument(node))


@rule("clone")
def _clone(s: Listing, node: Node) -> Variable:
    return call_like(s, node, "set", s.operand(first_argument(node)))


@rule("full", "scalar_tensor", when=lambda node: True)
def _full(s: Listing, node: Node) -> Variable:
    fill = node.args["fill_value" if node.op == "full" else "s"]
    return s.full(node.results[0].shape, fill, node.results[0].dtype)


def _counts_integers(node: Node) -> bool:
    limits = [x for key, x in node.args.items() if key != "dtype"]
    return kind_of(node.results[0].dtype) == INTEGER and all(isinstance(x, int) for x in limits)


@rule("arange", "prims.iota", when=_counts_integers)
def _iota(s: Listing, node: Node) -> Variable:
    result = node.results[0]
    numbers = [result.shape[0], node.args.get("start", 0), node.args.get("step", 1)]
    return call_like(s, node, "iota", *map(s.operand, numbers), dtype=data_type(result.dtype))


@rule("expand", "prims.broadcast_in_dim")
def _broadcast(s: Listing, node: Node) -> Variable:
    dims = node.args.get("broadcast_dimensions")
    return s.broadcast(s.operand(first_argument(node)), node.results[0].shape, dims)


@rule(
    "reshape",
    "view",
    "_unsafe_view",
    "squeeze",
    "unsqueeze",
    when=lambda node: has_only_tensors(node) and "dtype" not in node.args,
)
def _reshape(s: Listing, node: Node) -> Variable:
    x, shape = s.operand(first_argument(node)), node.results[0].shape
    return x if x.shape == shape else s.reshape(x, shape)


def _has_dims(node: Node) -> bool:
    return has_only_tensors(node) and all(x.shape for x in node.operands)


def _dim(node: Node, key: str = "dim") -> int:
    return int(node.args[key] % len(node.operands[0].shape))


@rule("permute", when=_has_dims)
def _permute(s: Listing, node: Node) -> Variable:
    dims = [dim % len(node.args["dims"]) for dim in node.args["dims"]]
    return call_like(s, node, "permute", s.operand(first_argument(node)), dims=dims)


@rule("slice", when=_has_dims)
def _slice(s: Listing, node: Node) -> Variable:
    """nvFuser has no steps, so a slice with one picks its places."""
    x, dim, shape = s.operand(first_argument(node)), _dim(node), node.operands[0].shape
    places = range(shape[dim])[node.args["start"] : node.args["end"] : node.args["step"]]
    if places.step != 1 and len(places) > 1:
        numbers = map(s.operand, [len(places), places.start, places.step])
        index = s.op("iota", "i64", [len(places)], *numbers, dtype=data_type("i64"))
        return call_like(s, node, "index_select", x, index, dim=dim)
    starts, ends = [0] * len(shape), list(shape)
    starts[dim], ends[dim] = places.start, places.start + len(places)
    return call_like(
        s, node, "slice", x, start_indices=starts, end_indices=ends, strides=[1] * len(shape)
    )


@rule("constant_pad_nd", when=_has_dims)
def _pad(s: Listing, node: Node) -> Variable:
    x, fill = s.operand(first_argument(node)), node.args["value"]
    number: Any = {BOOLEAN: bool, INTEGER: int, REAL: float}.get(kind_of(x.dtype), complex)
    return call_like(s, node, "pad", x, node.args["pad"], s.operand(number(fill)))


@rule("cat", when=lambda node: len({(x.dtype, len(x.shape)) for x in node.operands}) == 1)
def _cat(s: Listing, node: Node) -> Variable:
    return call_like(s, node, "cat", [s.operand(x) for x in node.operands], dim=_dim(node))


@rule("index_select", "gather", when=_has_dims)
def _pick(s: Listing, node: Node) -> Variable:
    return call_like(s, node, node.op, *map(s.operand, node.operands), dim=_dim(node))


@rule(
    "scatter",
    when=lambda node: _has_dims(node) and set(node.args) == {"self", "dim", "index", "src"},
)
def _scatter(s: Listing, node: Node) -> Variable:
    return call_like(s, node, "scatter", *map(s.operand, node.operands), dim=_dim(node))


def _adds_to_a_row(node: Node) -> bool:
    is_flat = all(len(x.shape) == 1 and x.dtype != "bool" for x in node.operands)
    fits = node.args["index"].shape == node.args["src"].shape
    return is_flat and fits and node.args["reduce"] == "sum" and node.args["include_self"]


@rule("scatter_reduce", when=_adds_to_a_row)
def _scatter_add(s: Listing, node: Node) -> Variable:
    base, index, source = map(s.operand, node.operands)
    base, source = (s.reshape(x, [*(x.shape or []), 1]) for x in (base, source))
    total = s.op("index_put_accumulate", base.dtype, base.shape, base, index, source)
    return s.reshape(total, node.results[0].shape)


def _reduced_dims(node: Node) -> list[int]:
    rank, dims = len(node.operands[0].shape), node.args.get("dim")
    return sorted(dim % rank for dim in ([dims] if isinstance(dims, int) else dims or range(rank)))


def _is_ordered(node: Node) -> bool:
    return _has_dims(node) and kind_of(node.operands[0].dtype) in (INTEGER, REAL)


@rule("sum", "prod", when=lambda node: _has_dims(node) and node.results[0].dtype != "bool")
@rule("amax", "amin", when=_is_ordered)
def _reduce(s: Listing, node: Node) -> Variable:
    result, name = node.results[0], node.op.removeprefix("a")
    dtype = "i64" if name in ("sum", "prod") and result.dtype == "i32" else widened(result.dtype)
    x = s.cast(s.cast(s.operand(first_argument(node)), result.dtype), dtype)
    keepdim = node.args.get("keepdim", False)
    return s.op(name, dtype, result.shape, x, dims=_reduced_dims(node), keepdim=keepdim)


def _has_whole_correction(node: Node) -> bool:
    return _is_ordered(node) and isinstance(node.args.get("correction"), int)


@rule("var", "var_mean", when=_has_whole_correction)
def _spread(s: Listing, node: Node) -> list[Variable]:
    x = s.cast(s.operand(first_argument(node)), widened(node.operands[0].dtype))
    keywords = {key: node.args[key] for key in ("correction", "keepdim")}
    types = [(x.dtype, result.shape) for result in node.results]
    return s.several(f"ops.{node.op}", types, x, dims=_reduced_dims(node), **keywords)


@rule("argmax", when=lambda node: _is_ordered(node) and node.args["dim"] is not None)
def _argmax(s: Listing, node: Node) -> Variable:
    """The first place that holds the maximum, or a NaN."""
    shape, dim = node.operands[0].shape, _dim(node)
    x = s.cast(s.operand(first_argument(node)), widened(node.operands[0].dtype))
    top = s.op("max", x.dtype, [*shape[:dim], 1, *shape[dim + 1 :]], x, dims=[dim], keepdim=True)
    is_top = s.op("eq", "bool", shape, x, s.broadcast(top, shape))
    is_top = s.op("logical_or", "bool", shape, is_top, s.op("ne", "bool", shape, x, x))
    count, zero, one = map(s.operand, [shape[dim], 0, 1])
    places = s.broadcast(s.op("iota", "i64", [shape[dim]], count, zero, one), shape, [dim])
    found = s.op("where", "i64", shape, is_top, places, count)
    return call_like(s, node, "min", found, dims=[dim], keepdim=node.args["keepdim"])


@rule("cumsum", when=lambda node: _has_dims(node) and node.results[0].dtype != "bool")
def _cumsum(s: Listing, node: Node) -> Variable:
    result = node.results[0]
    dtype = "i64" if result.dtype == "i32" else widened(result.dtype)
    x = s.cast(s.cast(s.operand(first_argument(node)), result.dtype), dtype)
    return s.op("cumsum", dtype, result.shape, x, dim=_dim(node))


@rule("argsort", when=_is_ordered)
def _argsort(s: Listing, node: Node) -> Variable:
    keywords = {"dim": _dim(node), "descending": node.args["descending"], "stable": True}
    return call_like(s, node, "argsort", s.operand(first_argument(node)), **keywords)


@rule(
    "matmul",
    "mm",
    "bmm",
    "linear",
    when=lambda node: (
        _is_ordered(node) and (node.op != "linear" or len(node.operands[1].shape) == 2)
    ),
)
def _product(s: Listing, node: Node) -> Variable:
    name = "linear" if node.op == "linear" else "matmul"
    return call_like(s, node, name, *map(s.operand, node.operands))
