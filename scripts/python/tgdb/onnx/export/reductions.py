"""Reductions, scans and orders. ONNX leaves open where a NaN goes in them, so it is guarded."""

import math
from collections.abc import Callable, Iterator, Sequence

from ..storage import FLOATS
from .builder import Builder, Tensor, need
from .call import Call, translates

_ARITHMETIC = {"sum": "ReduceSum", "prod": "ReduceProd", "mean": "ReduceMean"}
_EXTREMES = {"amax": "ReduceMax", "amin": "ReduceMin", "any": "ReduceMax", "all": "ReduceMin"}


def may_hold_nan(x: Tensor) -> bool:
    return x.dtype in FLOATS and not x.is_tame


def _reduced(c: Call, kind: str, x: Tensor) -> Tensor:
    dims = c.get("dim", [])
    need(c.rank > 0 and (c.get("dim") != [] or c.node.op not in ("any", "all")))
    axes = [c.axis(dim) for dim in (dims if isinstance(dims, list) else [dims])]
    return c.b.op(kind, x, axes or None, keepdims=int(c.get("keepdim", False)))


@translates(*_ARITHMETIC)
def arithmetic(c: Call) -> Tensor:
    return _reduced(c, _ARITHMETIC[c.node.op], c.input())


@translates(*_EXTREMES)
def extreme(c: Call) -> Tensor:
    x = c.b.cast(c.x, "bool") if c.node.op in ("any", "all") else c.x
    result = _reduced(c, _EXTREMES[c.node.op], x)
    if not may_hold_nan(x):
        return result
    return c.b.op("Where", _reduced(c, "ReduceMax", c.b.op("IsNaN", x)), math.nan, result)


@translates("linalg_vector_norm")
def norm(c: Call) -> Tensor:
    need(c["ord"] in (1, 2))
    return _reduced(c, f"ReduceL{int(c['ord'])}", c.input())


@translates("logsumexp")
def logsumexp(c: Call) -> Tensor:
    return _reduced(c, "ReduceLogSumExp", c.input())


@translates("argmax", "argmin")
def place_of_extreme(c: Call) -> Tensor:
    need(c["dim"] is not None)
    b, where = c.b, {"axis": c.axis(), "keepdims": int(c["keepdim"])}
    place = b.op("ArgMax" if c.node.op == "argmax" else "ArgMin", c.x, **where)
    if not may_hold_nan(c.x):
        return place
    is_nan = b.op("IsNaN", c.x)
    return b.op("Where", _reduced(c, "ReduceMax", is_nan), b.op("ArgMax", is_nan, **where), place)


@translates("cumsum")
def cumsum(c: Call) -> Tensor:
    return c.b.op("CumSum", c.input(), c.b.size(c.axis()))


def _shifts(c: Call) -> Iterator[Callable[[Tensor, Tensor], Tensor]]:
    """For a scan by doubling. Each moves a tensor along the axis, and fills in from a second."""
    axis = c.axis()
    for power in range((c.shape[axis] - 1).bit_length()):

        def shifted(x: Tensor, fill: Tensor, distance: int = 1 << power) -> Tensor:
            head = c.b.op("Slice", fill, [0], [distance], [axis])
            return c.b.op("Concat", head, c.b.op("Slice", x, [0], [-distance], [axis]), axis=axis)

        yield shifted


@translates("cumprod")
def cumprod(c: Call) -> Tensor:
    x, ones = c.input(), c.b.op("Expand", c.promoted(1), c.shape)
    for shifted in _shifts(c):
        x = c.b.op("Mul", x, shifted(x, ones))
    return x


@translates("cummax", "cummin")
def running_extreme(c: Call) -> Sequence[Tensor]:
    b, x, axis = c.b, c.x, c.axis()
    places = b.op("Range", b.size(0), b.size(c.shape[axis]), 1)
    places = b.op("Expand", b.op("Reshape", places, [-1] + [1] * (c.rank - axis - 1)), c.shape)
    for shifted in _shifts(c):
        best = b.op("GatherElements", x, places, axis=axis)
        stays = b.op(
            "GreaterOrEqual" if c.node.op == "cummax" else "LessOrEqual", best, shifted(best, best)
        )
        if x.dtype in FLOATS:
            stays = b.op("Or", stays, b.op("IsNaN", best))
        places = b.op("Where", stays, places, shifted(places, places))
    return [b.op("GatherElements", x, places, axis=axis), places]


@translates("softmax", "_softmax", "log_softmax", "_log_softmax")
def softmax(c: Call) -> Tensor:
    return c.b.op("LogSoftmax" if "log" in c.node.op else "Softmax", c.input(), axis=c.axis())


def _order(b: Builder, x: Tensor, count: int, axis: int, is_descending: bool) -> Tensor:
    """Stable."""
    return b.ops("TopK", [x, [count]], 2, axis=axis, largest=int(is_descending))[1]


@translates("argsort", "sort", "topk")
def sort(c: Call) -> Sequence[Tensor]:
    b, x, axis = c.b, c.x, c.axis()
    count, is_descending = c.shape[axis], c.get("descending", c.get("largest"))
    if may_hold_nan(x):
        is_nan = b.op("IsNaN", x)
        by_number = _order(b, b.op("Where", is_nan, 0, x), c.first.shape[axis], axis, is_descending)
        is_nan = b.op("GatherElements", is_nan, by_number, axis=axis)
        by_nan = _order(b, is_nan, count, axis, is_descending)
        order = b.op("GatherElements", by_number, by_nan, axis=axis)
    else:
        order = _order(b, x, count, axis, is_descending)
    if c.node.op == "argsort":
        return [order]
    return [b.op("GatherElements", x, order, axis=axis), order]
