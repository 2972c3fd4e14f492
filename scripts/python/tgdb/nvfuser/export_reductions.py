"""ATen's reductions, scans, sorts and products as calls of fd.ops."""

from ..graph import Node
from .dtypes import INTEGER, REAL, kind_of, widened
from .listing import Listing, Variable, call_like, dim_argument, first_argument, has_dims, rule


def _reduced_dims(node: Node) -> list[int]:
    rank, dims = len(node.operands[0].shape), node.args.get("dim")
    return sorted(dim % rank for dim in ([dims] if isinstance(dims, int) else dims or range(rank)))


def _is_ordered(node: Node) -> bool:
    return has_dims(node) and kind_of(node.operands[0].dtype) in (INTEGER, REAL)


@rule("sum", "prod", when=lambda node: has_dims(node) and node.results[0].dtype != "bool")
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
    shape, dim = node.operands[0].shape, dim_argument(node)
    x = s.cast(s.operand(first_argument(node)), widened(node.operands[0].dtype))
    top = s.op("max", x.dtype, [*shape[:dim], 1, *shape[dim + 1 :]], x, dims=[dim], keepdim=True)
    is_top = s.op("eq", "bool", shape, x, s.broadcast(top, shape))
    is_top = s.op("logical_or", "bool", shape, is_top, s.op("ne", "bool", shape, x, x))
    count, zero, one = map(s.operand, [shape[dim], 0, 1])
    places = s.broadcast(s.op("iota", "i64", [shape[dim]], count, zero, one), shape, [dim])
    found = s.op("where", "i64", shape, is_top, places, count)
    return call_like(s, node, "min", found, dims=[dim], keepdim=node.args["keepdim"])


@rule("cumsum", when=lambda node: has_dims(node) and node.results[0].dtype != "bool")
def _cumsum(s: Listing, node: Node) -> Variable:
    result = node.results[0]
    dtype = "i64" if result.dtype == "i32" else widened(result.dtype)
    x = s.cast(s.cast(s.operand(first_argument(node)), result.dtype), dtype)
    return s.op("cumsum", dtype, result.shape, x, dim=dim_argument(node))


@rule("topk", when=_is_ordered)
def _topk(s: Listing, node: Node) -> list[Variable]:
    x, count = s.operand(first_argument(node)), s.operand(node.args["k"])
    types = [(result.dtype, result.shape) for result in node.results]
    return s.several("ops.topk", types, x, count, dim_argument(node), node.args["largest"], True)


@rule("argsort", when=_is_ordered)
def _argsort(s: Listing, node: Node) -> Variable:
    keywords = {"dim": dim_argument(node), "descending": node.args["descending"], "stable": True}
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
