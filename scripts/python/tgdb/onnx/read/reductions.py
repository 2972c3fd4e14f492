"""Reductions, scans, orders and norms."""

import math
from typing import Any

import numpy as np

from ...arrays import numpy_dtype
from ..storage import NARROW_FLOATS
from .call import Call, Tensor, reads, support

_SIMPLE = {"ReduceSum": "sum", "ReduceMean": "mean", "ReduceMax": "amax", "ReduceMin": "amin"}
_SIMPLE |= {"ReduceLogSumExp": "logsumexp"}
_OTHERS = ("ReduceProd", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum")


def _identity_of(c: Call) -> Any:
    """What an extreme of nothing is."""
    is_least = c.kind == "ReduceMin"
    if c.x.is_float or c.dtype == "bool":
        return is_least if c.dtype == "bool" else math.inf if is_least else -math.inf
    limits = np.iinfo(numpy_dtype(c.dtype))
    return int(limits.max if is_least else limits.min)


def _reduction(c: Call, x: Any, axes: list[int], keeps: bool) -> Any:
    if c.kind in _SIMPLE:
        return c.op(_SIMPLE[c.kind], x, axes, keeps)
    if c.kind == "ReduceProd":
        for axis in sorted(axes, reverse=True):
            x = c.op("prod", x, axis, keeps)
        return x
    if c.kind == "ReduceSumSquare":
        return c.op("sum", c.op("mul", x, x), axes, keeps)
    if c.kind == "ReduceLogSum":
        return c.op("log", c.op("sum", x, axes, keeps))
    return c.op("linalg_vector_norm", x, int(c.kind[-1]), axes, keeps)


@reads(*_SIMPLE, *_OTHERS)
def reduce(c: Call) -> Any:
    axes = [axis % c.x.rank for axis in c.numbers(1, "axes") or []]
    x: Any = c.x
    keeps = bool(c.get("keepdims", 1))
    if not axes and (c.get("noop_with_empty_axes") or c.x.rank == 0):
        x, axes, keeps = c.op("unsqueeze", x, 0), [0], False
    elif 0 in c.x.shape and c.kind in ("ReduceMax", "ReduceMin"):
        return c.op("full", c.result.shape, _identity_of(c), dtype=c.dtype)
    axes = axes or list(range(c.x.rank))
    if c.x.is_float or c.kind in ("ReduceMax", "ReduceMin"):
        return _reduction(c, x, axes, keeps)
    if c.kind not in ("ReduceSum", "ReduceProd", "ReduceSumSquare"):
        x = c.cast(x, "f64")
    elif c.dtype == "i64":
        return _reduction(c, x, axes, keeps)
    return c.cast(_reduction(c, x, axes, keeps), c.dtype)


@reads("ArgMax", "ArgMin")
def place_of_extreme(c: Call) -> Any:
    axis, keeps = c.axis(), bool(c.get("keepdims", 1))
    if not c.get("select_last_index"):
        return c.op(c.kind.lower(), c.x, axis, keeps)
    from_end = c.op(c.kind.lower(), c.op("flip", c.x, [axis]), axis, keeps)
    return c.op("rsub", from_end, c.sizes(c.x)[axis] - 1)


@reads("CumSum", "CumProd")
def scan(c: Call) -> Any:
    axis = c.number(1) % c.x.rank
    x: Any = c.op("flip", c.x, [axis]) if c.get("reverse") else c.x
    if c.get("exclusive"):
        shift = [0, 0] * (c.x.rank - axis - 1) + [1, -1]
        x = c.op("constant_pad_nd", x, shift, int(c.kind == "CumProd"))
    x = c.op(c.kind.lower(), x, axis, dtype=c.dtype)
    return c.op("flip", x, [axis]) if c.get("reverse") else x


@reads("TopK")
def top(c: Call) -> Any:
    """A stable sort, since ONNX says which of equal elements comes first."""
    axis, count = c.axis(-1), c.number(1, "k")
    ordered = c.ops(2, "sort", c.x, stable=True, dim=axis, descending=bool(c.get("largest", 1)))
    return [c.op("slice", own, axis, 0, count) for own in ordered]


@reads("Softmax", "LogSoftmax", "Hardmax")
def softmax(c: Call) -> Any:
    """Before opset 13, all the dims from the axis on count as one."""
    axis, sizes = c.axis(-1 if c.opset >= 13 else 1), c.sizes(c.x)
    is_flattened = c.opset < 13 and axis < c.x.rank - 1
    x = c.op("flatten", c.x, axis) if is_flattened else c.x
    if c.kind == "Hardmax":
        y = c.op("scatter", c.op("zeros_like", x), axis, c.op("argmax", x, axis, True), 1)
    else:
        y = c.op("softmax" if c.kind == "Softmax" else "log_softmax", x, axis)
    return c.op("reshape", y, sizes) if is_flattened else y


def _epsilon(c: Call, default: float = 1e-5) -> float:
    return float(c.get("epsilon", np.float32(default)))


def _is_like(c: Call, parameter: Tensor | None, shape: list[int]) -> bool:
    return parameter is None or (parameter.shape, parameter.dtype) == (shape, c.x.dtype)


@reads("LayerNormalization")
def layer_norm(c: Call) -> Any:
    axis, weight, bias = c.axis(-1), c[1], c.optional(2)
    sizes = c.sizes(c.x)[axis:]
    is_direct = all(_is_like(c, own, c.x.shape[axis:]) for own in (weight, bias))
    arguments = [c.x, sizes, *([weight, bias] if is_direct else [None, None]), _epsilon(c)]
    if c.wants(1) or c.wants(2):
        y, *statistics = c.ops(3, "native_layer_norm", *arguments)
    else:
        y, statistics = c.op("layer_norm", *arguments), []
    if not is_direct:
        y = c.op("add", c.op("mul", y, weight), bias) if bias else c.op("mul", y, weight)
    return [y, *(own if c.dtype == "f32" else c.cast(own, "f32") for own in statistics)]


@reads("SimplifiedLayerNormalization")
def rms_norm(c: Call) -> Any:
    return c.op("rms_norm", c.x, c.x.shape[c.axis(-1) :], c[1], _epsilon(c))


@reads("com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization")
def skip_norm(c: Call) -> Any:
    is_rms, last = "Simplified" in c.kind, c.x.shape[-1:]
    total = c.op("add", c.x, c[1])
    if bias := c.optional(3 if is_rms else 4):
        total = c.op("add", total, bias)
    if is_rms:
        return [c.op("rms_norm", total, last, c[2], _epsilon(c, 1e-12)), None, None, total]
    return [
        c.op("layer_norm", total, last, c[2], c.optional(3), _epsilon(c, 1e-12)),
        None,
        None,
        total,
    ]


@reads("BatchNormalization")
def batch_norm(c: Call) -> Any:
    support(c.get("spatial", 1), "statistics for each place")
    weight, bias, mean, variance = (c.cast(c[place], c.x.dtype) for place in range(1, 5))
    if not c.get("training_mode"):
        return c.op("batch_norm", c.x, weight, bias, mean, variance, False, 0.0, _epsilon(c), False)
    y = c.op("batch_norm", c.x, weight, bias, None, None, True, 0.0, _epsilon(c), False)
    seen = c.ops(2, "var_mean", c.x, [0, *range(2, c.x.rank)], correction=0)[::-1]
    momentum = c.get("momentum", 0.9)
    return [y, *(c.op("lerp", new, old, momentum) for new, old in zip(seen, (mean, variance)))]


@reads("InstanceNormalization")
def instance_norm(c: Call) -> Any:
    return c.op("instance_norm", c.x, c[1], c[2], None, None, True, 0.0, _epsilon(c), False)


@reads("LpNormalization")
def lp_norm(c: Call) -> Any:
    norm = c.op("linalg_vector_norm", c.x, c.get("p", 2), [c.axis(-1)], True)
    return c.op("div", c.x, c.op("masked_fill", norm, c.op("eq", norm, 0), 1))


@reads("LRN")
def local_response_norm(c: Call) -> Any:
    size = c.get("size")
    pads = [0, 0] * (c.x.rank - 2) + [(size - 1) // 2, size // 2]
    x = c.cast(c.x, "f32") if c.x.dtype in NARROW_FLOATS else c.x
    squares = c.op("constant_pad_nd", c.op("mul", x, x), pads)
    sums = c.op("sum", c.op("unfold", squares, 1, size, 1), [-1])
    base = c.op("add", c.op("mul", sums, c.get("alpha", 1e-4) / size), c.get("bias", 1.0))
    result = c.op("div", x, c.op("pow", base, c.get("beta", 0.75)))
    return result if x is c.x else c.cast(result, c.dtype)
