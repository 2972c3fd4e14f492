"""ATen's ops that make, view, join and index tensors, as calls of fd.ops."""

from typing import Any

from ..graph import Node
from .dtypes import BOOLEAN, INTEGER, REAL, kind_of
from .listing import (
    Listing,
    Variable,
    call_like,
    data_type,
    dim_argument,
    first_argument,
    has_dims,
    has_only_tensors,
    rule,
)


@rule("_to_copy", "prims.convert_element_type", "alias", "detach", "item")
def _same(s: Listing, node: Node) -> Variable:
    return s.operand(first_argument(node))


@rule("clone")
def _clone(s: Listing, node: Node) -> Variable:
    x, order = s.operand(first_argument(node)), list(range(len(node.results[0].shape)))[::-1]
    if order and node.args.get("memory_format") == "contiguous_format":
        return call_like(s, node, "stride_order", x, stride_order=order)
    return call_like(s, node, "set", x)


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


@rule("permute", when=has_dims)
def _permute(s: Listing, node: Node) -> Variable:
    dims = [dim % len(node.args["dims"]) for dim in node.args["dims"]]
    return call_like(s, node, "permute", s.operand(first_argument(node)), dims=dims)


@rule("slice", when=has_dims)
def _slice(s: Listing, node: Node) -> Variable:
    """nvFuser has no steps, so a slice with one picks its places."""
    x, dim, shape = s.operand(first_argument(node)), dim_argument(node), node.operands[0].shape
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


@rule("constant_pad_nd", when=has_dims)
def _pad(s: Listing, node: Node) -> Variable:
    x, fill = s.operand(first_argument(node)), node.args["value"]
    number: Any = {BOOLEAN: bool, INTEGER: int, REAL: float}.get(kind_of(x.dtype), complex)
    return call_like(s, node, "pad", x, node.args["pad"], s.operand(number(fill)))


@rule("cat", when=lambda node: len({(x.dtype, len(x.shape)) for x in node.operands}) == 1)
def _cat(s: Listing, node: Node) -> Variable:
    return call_like(s, node, "cat", [s.operand(x) for x in node.operands], dim=dim_argument(node))


@rule("index_select", "gather", when=has_dims)
def _pick(s: Listing, node: Node) -> Variable:
    return call_like(s, node, node.op, *map(s.operand, node.operands), dim=dim_argument(node))


@rule(
    "scatter",
    when=lambda node: has_dims(node) and set(node.args) == {"self", "dim", "index", "src"},
)
def _scatter(s: Listing, node: Node) -> Variable:
    return call_like(s, node, "scatter", *map(s.operand, node.operands), dim=dim_argument(node))


def _differs_only_along_dim(node: Node) -> bool:
    if not has_dims(node) or node.args["dim"] is None:
        return False
    sizes = enumerate(zip(*(x.shape for x in node.operands)))
    return all(own == wanted for dim, (own, wanted) in sizes if dim != dim_argument(node))


@rule("take_along_dim", when=_differs_only_along_dim)
def _take_along(s: Listing, node: Node) -> Variable:
    return call_like(
        s, node, "take_along_axis", *map(s.operand, node.operands), dim=dim_argument(node)
    )


@rule("embedding", when=has_dims)
def _embedding(s: Listing, node: Node) -> Variable:
    weight, indices = map(s.operand, node.operands)
    return call_like(s, node, "embedding_fwd", indices, weight)


@rule("triu")
def _triu(s: Listing, node: Node) -> Variable:
    return call_like(s, node, "triu", s.operand(first_argument(node)), node.args["diagonal"])
