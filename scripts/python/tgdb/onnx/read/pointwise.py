"""Arithmetic, logic, activations and quantisation."""

import functools
import math
from typing import Any

import ml_dtypes
import numpy as np

from ...arrays import numpy_dtype
from ...builder.terms import Word
from ...dtypes import DTYPES
from .call import Call, Tensor, reads, support

_SAME_NAME = """Abs Neg Floor Ceil Round Sqrt Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh
    Cosh Tanh Asinh Acosh Atanh Erf Reciprocal Relu Sigmoid HardSwish Mish IsNaN
    Add Sub Mul Where"""
_OPS = {kind: kind.lower() for kind in _SAME_NAME.split()}
_OPS |= {"Equal": "eq", "Less": "lt", "LessOrEqual": "le", "Greater": "gt", "GreaterOrEqual": "ge"}
_OPS |= {kind: f"logical_{kind.lower()}" for kind in ("And", "Or", "Xor", "Not")}
_OPS |= {f"Bitwise{kind}": f"bitwise_{kind.lower()}" for kind in ("And", "Or", "Xor", "Not")}
_VARIADIC = {"Max": "maximum", "Min": "minimum", "Sum": "add", "Mean": "add"}


@reads(*_OPS)
def plain(c: Call) -> Any:
    result = c.op(_OPS[c.kind], *c.inputs)
    return c.cast(result, c.dtype) if c.kind == "Erf" and not c.x.is_float else result


@reads(*_VARIADIC)
def variadic(c: Call) -> Any:
    inputs: list[Any] = list(c.inputs)
    result = functools.reduce(lambda a, b: c.op(_VARIADIC[c.kind], a, b), inputs)
    return c.op("div", result, len(inputs)) if c.kind == "Mean" else result


@reads("Div")
def div(c: Call) -> Any:
    return c.op("div", c.x, c[1], **({} if c.x.is_float else {"rounding_mode": "trunc"}))


@reads("Mod")
def mod(c: Call) -> Any:
    rest = c.op("fmod" if c.get("fmod") else "remainder", c.x, c[1])
    return c.op("copysign", rest, c[1]) if c.x.is_float and not c.get("fmod") else rest


@reads("Sign")
def sign(c: Call) -> Any:
    """ATen's gives 0 for a NaN."""
    signs = c.op("sign", c.x)
    return c.op("where", c.op("isnan", c.x), c.x, signs) if c.x.is_float else signs


def _whole_power(c: Call, x: Any, dtype: str) -> Any:
    """As a float, a large exponent may lose its last bit, which decides the sign."""
    magnitude = c.op("pow", c.op("abs", x), c.cast(c[1], dtype))
    is_odd = c.op("ne", c.op("bitwise_and", c[1], 1), 0)
    return c.op("where", is_odd, c.op("copysign", magnitude, x), magnitude)


@reads("Pow")
def power(c: Call) -> Any:
    """The two may differ in dtype, and neither is narrowed to the other's."""
    base, exponent = c.x, c[1]
    if base.dtype == exponent.dtype:
        return c.op("pow", base, exponent)
    if not base.is_float:
        wide = "f64" if exponent.is_float else "i64"
    else:
        wide = "f64" if "f64" in (base.dtype, exponent.dtype) else "f32"
    x = c.cast(base, wide)
    is_whole = base.is_float and not exponent.is_float
    result = _whole_power(c, x, wide) if is_whole else c.op("pow", x, c.cast(exponent, wide))
    return result if wide == c.dtype else c.cast(result, c.dtype)


@reads("BitShift")
def shift(c: Call) -> Any:
    return c.op(
        "bitwise_left_shift" if c.get("direction") == "LEFT" else "bitwise_right_shift", c.x, c[1]
    )


@reads("IsInf")
def is_inf(c: Call) -> Any:
    signs = bool(c.get("detect_negative", 1)), bool(c.get("detect_positive", 1))
    if not any(signs):
        return c.op("zeros_like", c.x, dtype=c.dtype)
    return c.op("isinf" if all(signs) else "isneginf" if signs[0] else "isposinf", c.x)


def _to_power_of_two(c: Call, x: Any, saturates: bool) -> Any:
    """ONNX rounds up unless it is told otherwise, and PyTorch to the nearest."""
    largest, mode = DTYPES[c.dtype].largest, c.get("round_mode", "up")
    held = c.op("clamp", c.op("abs", x), 1 / largest, largest)
    power = c.cast(c.cast(held, c.dtype), "f32")
    if mode != "nearest":
        is_off = c.op("lt" if mode == "up" else "gt", power, held)
        power = c.op("where", is_off, c.op("mul", power, 2.0 if mode == "up" else 0.5), power)
    if not saturates:
        power = c.op("where", c.op("eq", held, c.op("abs", x)), power, math.nan)
    return c.cast(power, c.dtype)


def _to_minifloat(c: Call, x: Any) -> Any:
    """From f32. In ONNX the node says whether it saturates, and in PyTorch the dtype."""
    own = DTYPES[c.dtype]
    saturates = bool(c.get("saturate", 1)) or "NO_NAN" in own.traits
    if "NO_ZERO" in own.traits:
        return _to_power_of_two(c, x, saturates)
    if saturates and "SATURATES" not in own.traits:
        held = c.op("clamp", x, -own.largest, own.largest)
        keeps_infinity = "NO_MINUS_ZERO" in own.traits and c.opset < 24  # which becomes NaN
        x = c.op("where", c.op("isinf", x), x, held) if keeps_infinity else held
    elif not saturates and "SATURATES" in own.traits:
        halved = c.cast(c.cast(c.op("mul", x, 0.5), c.dtype), "f32")  # it rounds as x would
        x = c.op("where", c.op("gt", c.op("abs", halved), own.largest / 2), math.nan, x)
    return c.cast(x, c.dtype)


@reads("Cast", "CastLike")
def cast(c: Call) -> Any:
    if DTYPES[c.dtype].is_minifloat and c.x.dtype != c.dtype:
        return _to_minifloat(c, c.cast(c.x, "f32"))
    return c.cast(c.x, c.dtype)


@reads("Identity")
def identity(c: Call) -> Any:
    return c.x


@reads("Dropout")
def dropout(c: Call) -> Any:
    support(not c.number(2) or c.number(1, "ratio", 0.5) == 0, "a dropout that is training")
    mask_dtype = c.dtype if c.opset < 10 else Word("bool")
    return [c.x, c.op("ones_like", c.x, dtype=mask_dtype)]


def _largest(dtype: str) -> float:
    return float(ml_dtypes.finfo(numpy_dtype(dtype)).max)


@reads("Clip")
def clip(c: Call) -> Any:
    """A bound that is left out is the largest finite number: before opset 11, that of f32."""
    if c.opset < 11:
        most = _largest("f32") if c.x.dtype in ("f32", "f64") else math.inf
        return c.op("clamp", c.x, c.get("min", -most), c.get("max", most))
    bounds = [c.optional(1), c.optional(2)]
    if c.x.is_float:
        ends = (c.constant(sign * _largest(c.x.dtype), c.x.dtype) for sign in (-1, 1))
        bounds = [own or end for own, end in zip(bounds, ends)]
    return c.op("clamp", c.x, *bounds) if any(bounds) else c.x


@reads("LeakyRelu")
def leaky_relu(c: Call) -> Any:
    return c.op("leaky_relu", c.x, c.get("alpha", 0.01))


@reads("PRelu")
def prelu(c: Call) -> Any:
    if not c.x.is_float:
        return c.op("where", c.op("lt", c.x, 0), c.op("mul", c.x, c[1]), c.x)
    return c.op("_prelu_kernel", c.x, c[1])


@reads("Elu", "Celu")
def elu(c: Call) -> Any:
    return c.op(c.kind.lower(), c.x, c.get("alpha", 1.0))


@reads("Selu")
def selu(c: Call) -> Any:
    return c.op(
        "elu",
        c.x,
        c.get("alpha", 1.67326319217681884765625),
        c.get("gamma", 1.05070102214813232421875),
    )


@reads("Softplus")
def softplus(c: Call) -> Any:
    return c.op("softplus", c.x, 1, 40)


@reads("HardSigmoid")
def hardsigmoid(c: Call) -> Any:
    alpha, beta = c.get("alpha", 0.2), c.get("beta", 0.5)
    if math.isclose(alpha, 1 / 6, rel_tol=1e-7) and beta == 0.5:
        return c.op("hardsigmoid", c.x)
    return c.op("clamp", c.op("add", c.op("mul", c.x, alpha), beta), 0, 1)


@reads("Gelu", "com.microsoft.Gelu")
def gelu(c: Call) -> Any:
    return c.op("gelu", c.x, approximate=c.get("approximate", "none"))


@reads("com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def bias_gelu(c: Call) -> Any:
    x = c.op("add", c.x, c[1]) if c.optional(1) else c.x
    return c.op("gelu", x, approximate="tanh" if c.kind == "FastGelu" else "none")


@reads("com.microsoft.QuickGelu")
def quick_gelu(c: Call) -> Any:
    return c.op("mul", c.x, c.op("sigmoid", c.op("mul", c.x, c.get("alpha", 1.702))))


def _along_axis(c: Call, parameter: Tensor) -> Any:
    """A scale or a zero point, which may be one for all, for each slice, or for each block."""
    if math.prod(parameter.shape) == 1:
        return c.op("reshape", parameter, []) if parameter.rank else parameter
    axis = c.axis(1)
    if block := c.get("block_size"):
        places = c.constant(np.arange(c.x.shape[axis]) // block, "i64")
        return c.op("index_select", parameter, axis, places)
    return c.op("reshape", parameter, [-1] + [1] * (c.x.rank - axis - 1))


def quantised(c: Call, x: Any, zero: Any) -> Any:
    """`x` is in units of the scale."""
    if c.result.is_float:  # its zero point must be 0
        return _to_minifloat(c, x)
    limits, whole = np.iinfo(numpy_dtype(c.dtype)), c.op("round", x)
    moved = c.op("add", whole, zero) if zero else whole
    return c.cast(c.op("clamp", moved, int(limits.min), int(limits.max)), c.dtype)


@reads("QuantizeLinear")
def quantize(c: Call) -> Any:
    scale = _along_axis(c, c[1])
    scale = c.cast(scale, "f32") if DTYPES[c[1].dtype].is_minifloat else scale
    scaled = c.cast(c.op("div", c.x, scale), "f32")
    return quantised(c, scaled, c.optional(2) and _along_axis(c, c[2]))


@reads("DequantizeLinear")
def dequantize(c: Call) -> Any:
    x = c.cast(c.x, "f32")
    moved = c.op("sub", x, c.cast(_along_axis(c, c[2]), "f32")) if c.optional(2) else x
    result = c.op("mul", moved, c.cast(_along_axis(c, c[1]), "f32"))
    return result if c.dtype == "f32" else c.cast(result, c.dtype)
