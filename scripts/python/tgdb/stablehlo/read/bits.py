"""Ops on the bits of numbers."""

from __future__ import annotations

import math

import ml_dtypes

from ...arrays import numpy_dtype
from ...builder.terms import Word
from ..types import DTYPES, bits_of, is_complex, is_integer
from .call import Call, spells
from .tensor import Tensor

_SIGN_BIT, _LOW_HALF = -(1 << 63), (1 << 32) - 1
_FRACTION, _TOP, _BIAS = 52, 2047, 1023  # of f64


def _bit_pattern(x: Tensor) -> Tensor:
    """In the low bits of an i64."""
    bits = bits_of(x.element)
    return x.to("i64") if bits == 64 else x.to("i64") & (1 << bits) - 1


def _shifted_right(pattern: Tensor, count: Tensor | int) -> Tensor:
    """With zeros coming in, by 1 to 63 bits."""
    return ((pattern >> 1) & ~_SIGN_BIT).map("bitwise_right_shift", count - 1)


@spells("shift_left shift_right_logical shift_right_arithmetic", True)
def _shift(c: Call) -> Tensor:
    element = c.result.element
    x, count, bits = _bit_pattern(c.x[0]), _bit_pattern(c.x[1]), bits_of(element)
    is_within = (count >= 0) & (count < bits)
    if c.kind == "shift_right_arithmetic":
        return (((x << 64 - bits) >> 64 - bits) >> is_within.choose(count, 63)).to(element)
    if c.kind == "shift_right_logical" and bits == 64:
        moved = count.equals(0).choose(x, _shifted_right(x, count))
    else:
        moved = x << count if c.kind == "shift_left" else x >> count
    return is_within.choose(moved, 0).to(element)


def _ones_in(pattern: Tensor) -> Tensor:
    places = pattern.writer.counting([*pattern.shape, 64], pattern.rank)
    ones = (pattern.reshape([*pattern.shape, 1]) >> places) & 1
    return ones.apply("sum", [-1], shape=pattern.shape)


@spells("popcnt count_leading_zeros", True)
def _count_bits(c: Call) -> Tensor:
    x = _bit_pattern(c.x[0])
    if c.kind == "popcnt":
        return _ones_in(x).to(c.result.element)
    for count in (1, 2, 4, 8, 16, 32):
        x |= x >> count
    return _ones_in(x).map("rsub", bits_of(c.result.element)).to(c.result.element)


def _fraction_and_exponent(x: Tensor) -> tuple[Tensor, Tensor]:
    fraction, exponent = x.writer.call("frexp", [x], 2)
    return Tensor(x.writer, fraction, x.shape, "f64"), Tensor(
        x.writer, exponent, x.shape, "i32"
    ).to("i64")


def _bits_of_double(x: Tensor) -> Tensor:
    """A graph has no view of them. Those of a NaN are open."""
    is_finite = x.test("isfinite")
    size = is_finite.choose(x.map("abs"), 0.0)
    fraction, exponent = _fraction_and_exponent(size)
    normal = ((exponent + (_BIAS - 2)) << _FRACTION) + (fraction * 2.0 ** (_FRACTION + 1)).to("i64")
    subnormal = (
        size.map("clamp_max", 2.0 ** (1 - _BIAS)) * 2.0 ** (_BIAS - 1) * 2.0**_FRACTION
    ).to("i64")
    bits = is_finite.choose(
        (size < 2.0 ** (1 - _BIAS)).choose(subnormal, normal), _TOP << _FRACTION
    )
    return (bits | (x.test("signbit").to("i64") << 63)).open_where(x.test("isnan"))


def _double_of_bits(bits: Tensor) -> Tensor:
    field, fraction = (bits >> _FRACTION) & _TOP, bits & (1 << _FRACTION) - 1
    whole = (field > 0).choose(fraction + (1 << _FRACTION), fraction).to("f64") * 2.0**-_FRACTION
    size = whole.map("ldexp", field.map("clamp_min", 1) - _BIAS)
    size = (field.equals(_TOP) & (fraction > 0)).choose(math.nan, size)
    return (bits < 0).choose(size.map("neg"), size)


def _reinterpreted(x: Tensor, element: str, shape: tuple[int, ...]) -> Tensor:
    before, after = bits_of(x.element), bits_of(element)
    if x.element == element or (is_integer(x.element) and is_integer(element) and before == after):
        return x.to(element)
    if x.element == "f64":
        return _reinterpreted(_bits_of_double(x), element, shape)
    if element == "f64":
        return _double_of_bits(_reinterpreted(x, "i64", shape))
    if before == after:
        return x.map("view", Word(DTYPES[element]), element=element)
    rows = x.reshape([*x.shape, 1]) if before > after else x
    own = rows.map("contiguous").map("view", Word(DTYPES[element]), element=element)
    return own.apply("reshape", shape, shape=shape)


@spells("bitcast_convert", True)
def _bitcast(c: Call) -> Tensor:
    x, element = c.x[0], c.result.element
    widths = {bits_of(x.element), bits_of(element)}
    if (
        min(widths) < 8 and not (len(widths) == 1 and is_integer(element) and is_integer(x.element))
    ) or is_complex(x.element):
        c.refuse(f"from {x.element} to {element}")
    return _reinterpreted(x, element, x.shape if len(widths) == 1 else c.result.shape)


@spells("reduce_precision", True)
def _reduce_precision(c: Call) -> Tensor:
    """As a narrower float without subnormal numbers would hold it."""
    x, kept = c.x[0].to("f64"), c.integer("mantissa_bits")
    bias = (1 << c.integer("exponent_bits") - 1) - 1
    own = ml_dtypes.finfo(numpy_dtype(DTYPES[c.result.element]))
    if kept < own.nmant:
        fraction, exponent = _fraction_and_exponent(x)
        x = ((fraction * 2.0 ** (kept + 1)).map("round") * 2.0**-kept).map("ldexp", exponent - 1)
    if bias < own.maxexp - 1:
        size = x.map("abs")
        x = (size >= 2.0 ** (bias + 1)).choose(
            x * math.inf, (size < 2.0 ** (1 - bias)).choose(x * 0, x)
        )
    return (x if kept else x.test("isnan").choose(math.inf, x)).to(c.result.element)


@spells("chlo.mulhi", True)
def _high_product(c: Call) -> Tensor:
    (a, b), element = (x.to("i64") for x in c.x), c.result.element
    if bits_of(element) < 64:
        return ((a * b) >> bits_of(element)).to(element)
    (a_high, a_low), (b_high, b_low) = (((x >> 32) & _LOW_HALF, x & _LOW_HALF) for x in (a, b))
    first = a_high * b_low + _shifted_right(a_low * b_low, 32)
    second = a_low * b_high + (first & _LOW_HALF)
    high = a_high * b_high + _shifted_right(first, 32) + _shifted_right(second, 32)
    return (high - (a < 0).choose(b, 0) - (b < 0).choose(a, 0) if element == "i64" else high).to(
        element
    )
