"""ATen's reductions, scans, sorts and products as calls of fd.ops."""

import math

from ..graph import Node
from .dtypes import INTEGER, REAL, kind_of, widened
from .listing import Listing, Variable, call_like, dim_argument, first_argument, has_dims, rule

_JOINS = {"sum": "add", "prod": "mul", "amax": "maximum", "amin": "minimum"}
_MOST_PAIRS = 2**31  # of a place and an element that is scattered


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


def _holds(s: Listing, x: Variable, extremes: Variable) -> Variable:
    """A NaN counts as the extreme."""
    is_equal, is_nan = s.op("eq", "bool", x.shape, x, extremes), s.op("ne", "bool", x.shape, x, x)
    return s.op("logical_or", "bool", x.shape, is_equal, is_nan)


def _places(s: Listing, shape: list[int], dim: int) -> Variable:
    row = s.op("iota", "i64", [shape[dim]], *map(s.operand, [shape[dim], 0, 1]))
    return s.broadcast(row, shape, [dim])


@rule("argmax", when=lambda node: _is_ordered(node) and node.args["dim"] is not None)
def _argmax(s: Listing, node: Node) -> Variable:
    """The first place that holds the maximum, or a NaN."""
    shape, dim = node.operands[0].shape, dim_argument(node)
    x = s.cast(s.operand(first_argument(node)), widened(node.operands[0].dtype))
    top = s.op("max", x.dtype, [*shape[:dim], 1, *shape[dim + 1 :]], x, dims=[dim], keepdim=True)
    is_top = _holds(s, x, s.broadcast(top, shape))
    found = s.op("where", "i64", shape, is_top, _places(s, shape, dim), s.operand(shape[dim]))
    return call_like(s, node, "min", found, dims=[dim], keepdim=node.args["keepdim"])


@rule("cumsum", "cumprod", when=lambda node: has_dims(node) and node.results[0].dtype != "bool")
def _scan(s: Listing, node: Node) -> Variable:
    result = node.results[0]
    x = s.cast(s.cast(s.operand(first_argument(node)), result.dtype), widened(result.dtype))
    return s.op(node.op, x.dtype, result.shape, x, dim=dim_argument(node))


@rule("cummax", "cummin", when=_is_ordered)
def _running_extreme(s: Listing, node: Node) -> list[Variable]:
    """nvFuser gives no places. Each is the last so far that holds the extreme, or a NaN."""
    shape, dim = node.results[0].shape, dim_argument(node)
    x = s.cast(s.operand(first_argument(node)), widened(node.results[0].dtype))
    extremes = s.op(node.op, x.dtype, shape, x, dim=dim)
    found = s.op(
        "where", "i64", shape, _holds(s, x, extremes), _places(s, shape, dim), s.operand(0)
    )
    return [extremes, s.op("cummax", "i64", shape, found, dim=dim)]


def _scatters_along_a_row(node: Node) -> bool:
    base, index, source = node.operands
    is_flat = all(len(x.shape) == 1 and kind_of(x.dtype) in (INTEGER, REAL) for x in node.operands)
    fits = index.shape == source.shape and 0 < math.prod(base.shape + index.shape) <= _MOST_PAIRS
    return is_flat and fits and node.args["reduce"] in _JOINS and node.args["include_self"]


@rule("scatter_reduce", when=_scatters_along_a_row)
def _scatter_reduce(s: Listing, node: Node) -> Variable:
    """nvFuser's scatter only overwrites, so each place reduces the elements that have its index."""
    name, joins = node.args["reduce"].removeprefix("a"), _JOINS[node.args["reduce"]]
    base, index, source = map(s.operand, node.operands)
    dtype = "i64" if kind_of(base.dtype) == INTEGER else widened(base.dtype)
    base, shape = s.cast(base, dtype), node.operands[0].shape + node.operands[1].shape
    is_own = s.op("eq", "bool", shape, s.broadcast(index, shape), _places(s, shape, 0))
    neutral = {"sum": 0, "prod": 1}.get(name)
    other = s.broadcast(base, shape, [0]) if neutral is None else s.operand(neutral)
    own = s.op("where", dtype, shape, is_own, s.broadcast(s.cast(source, dtype), shape), other)
    return s.op(joins, dtype, base.shape, base, s.op(name, dtype, base.shape, own, dims=[1]))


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
