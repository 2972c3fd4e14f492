"""Products, convolutions, pooling, norms and resampling."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import Size
from .builder import Tensor, need
from .call import Call, translates
from .reductions import may_hold_nan

_RANKS = (1, 2, 3)


@translates("matmul", "mm", "bmm", "mv", "dot")
def matmul(c: Call) -> Tensor:
    return c.b.op("MatMul", *map(c.promoted, c.node.operands))


@translates("addmm")
def addmm(c: Call) -> Tensor:
    need(c["alpha"] != 0 and c["beta"] != 0)
    factors = {name: c.attribute(name) for name in ("alpha", "beta")}
    return c.b.op("Gemm", c.input("mat1"), c.input("mat2"), c.input(), **factors)


@translates("linear")
def linear(c: Call) -> Tensor:
    need(len(c["weight"].shape) == 2)
    x, weight, bias = c.input("input"), c.input("weight"), c.optional("bias")
    if c.rank == len(c.shape) == 2:
        return c.b.op("Gemm", x, weight, bias, transB=1)
    product = c.b.op("MatMul", x, c.b.op("Transpose", weight, perm=[1, 0]))
    return c.b.op("Add", product, bias) if bias else product


@translates("convolution", *(f"conv{rank}d" for rank in _RANKS))
def convolution(c: Call) -> Tensor:
    need(c.rank == len(c["weight"].shape))
    rank = c.rank - 2
    window: dict[str, Any] = {
        "strides": c.per_dim("stride", rank),
        "pads": c.per_dim("padding", rank) * 2,
        "dilations": c.per_dim("dilation", rank),
        "group": int(c["groups"]),
    }
    if c.get("transposed"):
        window["output_padding"] = c.per_dim("output_padding", rank)
        need(all(extra < step for extra, step in zip(window["output_padding"], window["strides"])))
    kind = "ConvTranspose" if c.get("transposed") else "Conv"
    return c.b.op(kind, c.input("input"), c.input("weight"), c.optional("bias"), **window)


def _window(c: Call) -> dict[str, Any]:
    rank = int(c.node.op[-2])
    need(c.rank == rank + 2)
    kernel, pads = c.per_dim("kernel_size", rank), c.per_dim("padding", rank)
    strides = c.per_dim("stride", rank) or kernel
    dilations = c.per_dim("dilation", rank) if "dilation" in c.node.args else [1] * rank
    for dim in range(rank):
        room = c.first.shape[dim + 2] + 2 * pads[dim] - dilations[dim] * (kernel[dim] - 1) - 1
        steps = -(-room // strides[dim]) if c["ceil_mode"] else room // strides[dim]
        need(room >= 0 and steps + 1 == c.shape[dim + 2])  # ATen drops a last window of padding
    window = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2}
    return window | {"ceil_mode": int(c["ceil_mode"]), "dilations": dilations}


@translates(*(f"max_pool{rank}d" for rank in _RANKS))
def max_pool(c: Call) -> Tensor:
    window = _window(c)
    result = c.b.op("MaxPool", c.x, **window)
    if not may_hold_nan(c.x):
        return result
    return c.b.op("Where", c.b.op("MaxPool", c.b.op("IsNaN", c.x), **window), math.nan, result)


@translates(*(f"avg_pool{rank}d" for rank in _RANKS))
def avg_pool(c: Call) -> Tensor:
    need(c.get("divisor_override") is None)
    return c.b.op("AveragePool", c.x, count_include_pad=int(c["count_include_pad"]), **_window(c))


@translates(*(f"adaptive_avg_pool{rank}d" for rank in _RANKS), "_adaptive_avg_pool2d")
def global_pool(c: Call) -> Tensor:
    need(c.shape[2:] == [1] * int(c.node.op[-2]))
    return c.b.op("GlobalAveragePool", c.x)


def _parameter(c: Call, name: str, default: int, shape: list[int]) -> Tensor:
    if c[name] is None:
        return c.b.op("Expand", c.promoted(default), shape)
    need(c[name].shape == shape and c[name].dtype == c.dtype)
    return c.input(name)


@translates("layer_norm", "native_layer_norm")
def layer_norm(c: Call) -> Sequence[Tensor]:
    need(c.dtype != "f64" and (c.dtype == "f32" or len(c.node.results) == 1))  # ONNX works in f32
    shape = c["normalized_shape"]
    inputs = [c.x, _parameter(c, "weight", 1, shape), c.optional("bias")]
    attributes = {"axis": -len(shape), "epsilon": c.attribute("eps")}
    names = c.b.node("LayerNormalization", inputs, len(c.node.results), **attributes)
    return [Tensor(name, c.dtype) for name in names]


@translates("batch_norm", "instance_norm")
def channel_norm(c: Call) -> Tensor:
    channels = c.first.shape[1:2]
    inputs = [c.x, _parameter(c, "weight", 1, channels), _parameter(c, "bias", 0, channels)]
    if c.node.op == "instance_norm":
        need(c["use_input_stats"] and c["running_mean"] is None and c.rank > 2)
        return c.b.op("InstanceNormalization", *inputs, epsilon=c.attribute("eps"))
    need(not c["training"] and c.dtype != "bf16")
    inputs += [_parameter(c, name, 0, channels) for name in ("running_mean", "running_var")]
    return c.b.op("BatchNormalization", *inputs, epsilon=c.attribute("eps"))


def _whole_factors(c: Call) -> list[float]:
    """Where the factors are whole, ATen and ONNX cannot round a coordinate differently."""
    old, new = c.first.shape[2:], c.shape[2:]
    factors = [float(after // before) for before, after in zip(old, new)]
    need(all(after % before == 0 for before, after in zip(old, new)))
    given = [own for name, own in c.node.args.items() if name.startswith("scales") and own]
    need((c.get("scale_factors") or given or factors) == factors)
    need(c.get("scale_factors") or not any(isinstance(size, Size) for size in old + new))
    return factors


def _resized(c: Call, **attributes: str) -> Tensor:
    need(c.is_float)
    scales = c.b.constant(np.array([1, 1, *_whole_factors(c)], np.float32), "f32")
    return c.b.op("Resize", c.x, None, scales, **attributes)


@translates(*(f"upsample_nearest{rank}d" for rank in _RANKS))
def upsample_nearest(c: Call) -> Tensor:
    return _resized(c, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


@translates("upsample_bilinear2d")
def upsample_bilinear(c: Call) -> Tensor:
    mode = "align_corners" if c["align_corners"] else "half_pixel"
    return _resized(c, mode="linear", coordinate_transformation_mode=mode)
