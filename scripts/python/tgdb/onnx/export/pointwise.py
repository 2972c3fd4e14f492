"""Arithmetic, functions and logic."""

import math

import numpy as np

from ...graph import Value
from ..storage import FLOATS
from .builder import Builder, Tensor, need
from .call import Call, translates

_SAME_NAME = "sqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"
FUNCTIONS = {op: op.capitalize() for op in _SAME_NAME.split()}
_UNARY = FUNCTIONS | {"abs": "Abs", "neg": "Neg", "reciprocal": "Reciprocal", "relu": "Relu"}
_UNARY |= {"sigmoid": "Sigmoid", "hardswish": "HardSwish", "mish": "Mish"}
_BINARY = {"mul": "Mul", "maximum": "Max", "minimum": "Min"}
_COMPARISONS = {"eq": "Equal", "ne": "Equal", "lt": "Less", "le": "LessOrEqual"}
_COMPARISONS |= {"gt": "Greater", "ge": "GreaterOrEqual"}
_CONNECTIVES = ("and", "or", "xor", "not")
_BITS = {"u8": 8, "i8": 8, "u16": 16, "i16": 16, "u32": 32, "i32": 32, "i64": 64}


@translates(*_UNARY)
def unary(c: Call) -> Tensor:
    return c.b.op(_UNARY[c.node.op], c.input())


@translates(*_BINARY)
def binary(c: Call) -> Tensor:
    return c.b.op(_BINARY[c.node.op], c.input(), c.input("other"))


@translates("add", "sub")
def add(c: Call) -> Tensor:
    need(c["alpha"] == 1)
    return c.b.op(c.node.op.capitalize(), c.input(), c.input("other"))


def _divided(c: Call, kind: str, **attributes: int) -> Tensor:
    """An op's definition may divide by the size 0 where it drops the result. That gives 0."""
    x, divisor = c.input(), c.input("other")
    if not c.is_float and divisor.number == 0:
        return c.b.op("Mul", x, divisor)
    return c.b.op(kind, x, divisor, **attributes)


@translates("div")
def div(c: Call) -> Tensor:
    mode = c.get("rounding_mode")
    need(mode is None or not c.is_float)
    if mode == "floor":
        return c.b.floor_quotient(c.input(), c.input("other"))
    return _divided(c, "Div")


@translates("fmod", "remainder")
def mod(c: Call) -> Tensor:
    need(c.node.op == "fmod" or not c.is_float)
    return _divided(c, "Mod", fmod=int(c.node.op == "fmod"))


def _integer_power(b: Builder, base: Tensor, exponent: Tensor) -> Tensor:
    """By squaring, which wraps as ATen does. ONNX leaves an overflow of Pow open."""
    need(base.dtype in _BITS)
    is_known = exponent.number is not None and exponent.number >= 0
    bits = max(int(exponent.number).bit_length(), 1) if is_known else _BITS[base.dtype] - 1
    power, square = b.literal(1, base.dtype), base
    for bit in range(bits + (base.dtype.startswith("u") and not is_known)):
        is_clear = b.op("Equal", b.op("BitwiseAnd", exponent, 1 << bit), 0)
        power = b.op("Where", is_clear, power, b.op("Mul", power, square))
        square = b.op("Mul", square, square)
    is_fraction = b.op("Not", b.op("Equal", b.op("Abs", base), 1))
    return b.op("Where", b.op("And", b.op("Less", exponent, 0), is_fraction), 0, power)


@translates("pow")
def power(c: Call) -> Tensor:
    need(c.dtype != "bool" and c["exponent"] not in (0.5, -0.5))  # ATen takes a root for those
    base, exponent = c.input(), c.input("exponent")
    return c.b.op("Pow", base, exponent) if c.is_float else _integer_power(c.b, base, exponent)


@translates("floor", "ceil", "round")
def rounded(c: Call) -> Tensor:
    need("decimals" not in c.node.args)
    return c.b.op(c.node.op.capitalize(), c.input()) if c.is_float else c.input()


def _has_sign(b: Builder, x: Tensor) -> Tensor:
    """The reciprocal shows the sign of a zero."""
    return b.op("Or", b.op("Less", x, 0), b.op("Less", b.op("Reciprocal", x), 0))


def with_sign_of(b: Builder, magnitude: Tensor, x: Tensor) -> Tensor:
    return b.op("Mul", magnitude, b.op("Where", _has_sign(b, x), b.literal(-1, x.dtype), 1))


@translates("copysign")
def copysign(c: Call) -> Tensor:
    return with_sign_of(c.b, c.b.op("Abs", c.input()), c.input("other"))


@translates("trunc")
def trunc(c: Call) -> Tensor:
    x = c.input()
    return with_sign_of(c.b, c.b.op("Floor", c.b.op("Abs", x)), x) if c.is_float else x


@translates("sign")
def sign(c: Call) -> Tensor:
    x = c.input()
    signs = c.b.op("Sign", x)
    return c.b.op("Where", c.b.op("IsNaN", x), 0, signs) if c.is_float and not x.is_tame else signs


@translates("exp2")
def exp2(c: Call) -> Tensor:
    return c.b.op("Pow", 2, c.input())


@translates("log2", "log10")
def logarithm(c: Call) -> Tensor:
    natural = c.b.op("Log", c.b.cast(c.input(), "f64"))
    return c.b.op("Div", natural, math.log(int(c.node.op.removeprefix("log"))))


@translates("log1p")
def log1p(c: Call) -> Tensor:
    """x log(u) / (u - 1), in which the rounding of u = 1 + x cancels."""
    b, x = c.b, c.b.cast(c.input(), "f64")
    u = b.op("Add", x, 1)
    ratio = b.op("Div", b.op("Log", u), b.op("Sub", u, 1))
    is_x = b.op("Or", b.op("Equal", u, 1), b.op("Equal", u, math.inf))
    return b.op("Mul", x, b.op("Where", is_x, 1, ratio))


@translates("expm1")
def expm1(c: Call) -> Tensor:
    """Near 0 it is x (u - 1) / log(u), in which the rounding of u = exp(x) cancels."""
    b, x = c.b, c.b.cast(c.input(), "f64")
    u = b.op("Exp", x)
    plain = b.op("Sub", u, 1)
    ratio = b.op("Where", b.op("Equal", u, 1), 1, b.op("Div", plain, b.op("Log", u)))
    result = b.op("Where", b.op("Less", b.op("Abs", x), 1), b.op("Mul", x, ratio), plain)
    return with_sign_of(b, b.op("Abs", result), x)


@translates("atan2")
def atan2(c: Call) -> Tensor:
    """The angle in the first quadrant, mirrored into its own."""
    b, y, x = c.b, c.input(), c.input("other")
    height, width = b.op("Abs", y), b.op("Abs", x)
    slope = b.op(
        "Where", b.op("Equal", height, width), b.op("Sign", height), b.op("Div", height, width)
    )
    angle = b.op("Atan", slope)
    return with_sign_of(b, b.op("Where", _has_sign(b, x), b.op("Sub", math.pi, angle), angle), y)


@translates("hypot")
def hypot(c: Call) -> Tensor:
    need(c.dtype != "f64")
    b = c.b
    x, y = (b.cast(c.input(name), "f64") for name in ("self", "other"))
    root = b.op("Sqrt", b.op("Add", b.op("Mul", x, x), b.op("Mul", y, y)))
    return b.op("Where", b.op("Or", b.op("IsInf", x), b.op("IsInf", y)), math.inf, root)


@translates(*_COMPARISONS)
def compare(c: Call) -> Tensor:
    dtype, other = c.first.dtype, c["other"]
    if isinstance(other, Value):
        need(other.dtype == dtype)
    else:
        need(dtype in FLOATS or (isinstance(other, int) and dtype != "bool"))
    result = c.b.op(_COMPARISONS[c.node.op], c.x, c.promoted(other, dtype))
    return c.b.op("Not", result) if c.node.op == "ne" else result


@translates("isnan", "isinf")
def classify(c: Call) -> Tensor:
    x = c.x if c.x.dtype in FLOATS else c.b.cast(c.x, "f32")
    return c.b.op("IsNaN" if c.node.op == "isnan" else "IsInf", x)


@translates(*(f"{kind}_{name}" for kind in ("logical", "bitwise") for name in _CONNECTIVES))
def connective(c: Call) -> Tensor:
    kind = c.node.op.partition("_")[2].capitalize()
    return c.b.op(kind if c.dtype == "bool" else f"Bitwise{kind}", *map(c.input, c.node.args))


@translates("bitwise_left_shift", "bitwise_right_shift")
def shift(c: Call) -> Tensor:
    """By a power of two, since ONNX shifts only unsigned numbers."""
    need(c.dtype in _BITS)
    b = c.b
    x, count = (b.cast(c.input(name), "i64") for name in ("self", "other"))
    fits = b.op("And", b.op("GreaterOrEqual", count, 0), b.op("Less", count, _BITS[c.dtype]))

    powers = b.constant(np.int64(1) << np.arange(64, dtype=np.int64), "i64")
    factor = b.op("Gather", powers, b.op("BitwiseAnd", count, 63))
    if c.node.op == "bitwise_left_shift":
        return b.op("Where", fits, b.op("Mul", x, factor), 0)
    signs = b.op("Neg", b.cast(b.op("Less", x, 0), "i64"))
    quotient = b.op("Div", b.op("BitwiseXor", x, signs), factor)
    return b.op("BitwiseXor", b.op("Where", fits, quotient, 0), signs)


@translates("where")
def where(c: Call) -> Tensor:
    return c.b.op("Where", c.promoted(c["condition"], "bool"), c.input(), c.input("other"))


@translates("masked_fill")
def masked_fill(c: Call) -> Tensor:
    return c.b.op("Where", c.promoted(c["mask"], "bool"), c.input("value"), c.input())
