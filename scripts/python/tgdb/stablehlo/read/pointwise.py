"""Elementwise ops."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import numpy_dtype
from ..types import DTYPES, bits_of, is_complex, is_float, is_integer
from .call import Call, spells
from .tensor import Tensor

_SIGN_BIT = -(1 << 63)
_SAME = """abs ceil floor sqrt rsqrt tan tanh log atan2 chlo.acos chlo.acosh chlo.asin chlo.asinh
chlo.atan chlo.atanh chlo.cosh chlo.sinh chlo.tan chlo.erf chlo.erfc chlo.lgamma chlo.digamma
chlo.conj chlo.square"""
_RENAMED = {
    "subtract": "sub",
    "negate": "neg",
    "cosine": "cos",
    "sine": "sin",
    "exponential": "exp",
}
_RENAMED |= {"exponential_minus_one": "expm1", "log_plus_one": "log1p", "logistic": "sigmoid"}
_RENAMED |= {"round_nearest_even": "round", "erf_inv": "erfinv", "next_after": "nextafter"}
_RENAMED |= {"bessel_i1e": "special_i1e", "zeta": "special_zeta", "conj": "conj_physical"}
_RENAMED |= {"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "not": "bitwise_not"}
_ON_BOOLS = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}
_COMPARISONS = {"EQ": "eq", "NE": "ne", "LT": "lt", "LE": "le", "GT": "gt", "GE": "ge"}


def _narrowed(x: Tensor, element: str) -> Tensor:
    """After arithmetic in the dtype that holds it."""
    if is_integer(element) and bits_of(element) < 8:
        x = x.to("ui8" if element[0] == "u" else "i8")
    return converted(x, element) if is_float(element) else x.to(element)


def _ordered(x: Tensor) -> Tensor:
    """Numbers in the same order."""
    return x.workable() ^ _SIGN_BIT if x.element == "ui64" else x.workable()


def _is_before(a: Tensor, b: Tensor) -> Tensor:
    """Complex numbers go by their real parts first."""
    (a_re, a_im), (b_re, b_im) = _parts(a), _parts(b)
    return (a_re < b_re) | (a_re.equals(b_re) & (a_im < b_im))


def _parts(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.map("real", element=x.element[8:-1]), x.map("imag", element=x.element[8:-1])


def arithmetic(kind: str, a: Tensor, b: Tensor) -> Tensor:
    """add, multiply, maximum, minimum, and, or, xor."""
    kind = _ON_BOOLS.get(kind, kind) if a.element == "i1" else kind
    if kind in ("maximum", "minimum") and (is_complex(a.element) or a.element == "ui64"):
        is_less = _is_before(a, b) if is_complex(a.element) else _ordered(a) < _ordered(b)
        sides = (b, a) if kind == "maximum" else (a, b)
        return is_less.choose(*(x.workable() for x in sides)).to(a.element)
    op = "mul" if kind == "multiply" else _RENAMED.get(kind, kind)
    return _narrowed(a.workable().map(op, b.workable()), a.element)


@spells("add multiply maximum minimum and or xor", True)
def _combining(c: Call) -> Tensor:
    return arithmetic(c.kind, *c.x)


@spells(f"{_SAME} subtract negate cosine sine exponential exponential_minus_one log_plus_one", True)
@spells(
    "logistic round_nearest_even not chlo.erf_inv chlo.next_after chlo.bessel_i1e chlo.zeta", True
)
def _plain(c: Call) -> Tensor:
    first, *others = (x.workable() for x in c.x)
    if c.kind == "atan2" and is_complex(first.element):
        length = (first * first + others[0] * others[0]).map("sqrt")
        return ((others[0] + first * 1j) / length).map("log") * -1j
    element = first.element[8:-1] if c.kind == "abs" and is_complex(first.element) else None
    result = first.map(_RENAMED.get(c.kind, c.kind), *others, element=element)
    if c.kind == "digamma":  # at a pole
        result = result.open_where((first <= 0) & first.equals(first.map("floor")))
    return _narrowed(result, c.result.element)


@spells("cbrt", True)
def _cube_root(c: Call) -> Tensor:
    x = c.x[0].workable()
    return _narrowed(
        x.map("pow", 1 / 3) if is_complex(x.element) else x.map("prims.cbrt"), c.result.element
    )


@spells("chlo.polygamma", True)
def _polygamma(c: Call) -> Tensor:
    order, x = c.x
    size = (order + 1).map("lgamma").map("exp") * (order + 1).map("special_zeta", x)
    signed = order.map("fmod", 2).equals(0).choose(size.map("neg"), size)
    is_odd_case = (x <= 0) | (order < 0) | order.differs(order.map("floor"))
    return order.equals(0).choose(x.map("digamma"), signed.open_where(is_odd_case))


def _unsigned_quotient(a: Tensor, b: Tensor) -> Tensor:
    """Of 64 bits, held as i64."""
    half = (a >> 1) & ~_SIGN_BIT
    rough = (b < 0).choose(0, half.map("div", b, rounding_mode="trunc") << 1)
    return rough + ((a - rough * b) ^ _SIGN_BIT >= b ^ _SIGN_BIT).to("i64")


@spells("divide remainder", True)
def _division(c: Call) -> Tensor:
    a, b = (x.workable() for x in c.x)
    element = c.result.element
    if not is_integer(element):
        return _narrowed(a.map("div" if c.kind == "divide" else "fmod", b), element)
    is_open = b.equals(0)
    if element[0] == "i":
        is_open |= b.equals(-1) & a.equals(-(1 << bits_of(element) - 1))
    b = is_open.choose(1, b)
    if element == "ui64":
        quotient = _unsigned_quotient(a, b)
        result = quotient if c.kind == "divide" else a - quotient * b
    else:
        result = a.map("div", b, rounding_mode="trunc") if c.kind == "divide" else a.map("fmod", b)
    return _narrowed(result.open_where(is_open), element)


@spells("power", True)
def _power(c: Call) -> Tensor:
    base, exponent = (x.workable() for x in c.x)
    result = base.map("pow", exponent)
    return _narrowed(
        result.open_where(exponent < 0) if c.x[0].element == "ui64" else result, c.result.element
    )


@spells("sign", True)
def _sign(c: Call) -> Tensor:
    x = c.x[0].workable()
    if is_float(x.element):
        return _narrowed((x.map("abs") > 0).choose(x.map("sign"), x), c.result.element)
    return x.differs(0).to(c.result.element) if c.result.element[0] == "u" else x.map("sgn")


@spells("round_nearest_afz", True)
def _round_away(c: Call) -> Tensor:
    x = c.x[0].workable()
    whole = x.map("trunc")
    is_tie = (x - whole).map("abs").equals(0.5)
    return _narrowed(is_tie.choose(whole + x.map("sign"), x.map("round")), c.result.element)


def _rank_in_total_order(x: Tensor) -> tuple[Tensor, Tensor]:
    """Two keys: the number, with a NaN as the infinity of its sign; and what breaks a tie."""
    is_nan, sign = x.test("isnan"), x.test("signbit").to("i8") * -2 + 1
    return is_nan.choose(sign.to(x.element) * math.inf, x), sign * (is_nan.to("i8") + 1)


@spells("compare", True)
def _compare(c: Call) -> Tensor:
    direction = c.word("comparison_direction")
    op, a, b = _COMPARISONS[direction], _ordered(c.x[0]), _ordered(c.x[1])
    if c.word("compare_type") == "TOTALORDER":
        (a, a_tie), (b, b_tie) = _rank_in_total_order(a), _rank_in_total_order(b)
    elif is_complex(a.element) and op not in ("eq", "ne"):
        (a, a_tie), (b, b_tie) = _parts(a), _parts(b)
    else:
        return a.map(op, b, element="i1")
    return a.equals(b).choose(a_tie.map(op, b_tie, element="i1"), a.map(op, b, element="i1"))


@spells("select", True)
def _select(c: Call) -> Tensor:
    return c.x[0].choose(c.x[1].workable(), c.x[2].workable()).to(c.result.element)


@spells("clamp", True)
def _clamp(c: Call) -> Tensor:
    return arithmetic("minimum", arithmetic("maximum", c.x[1], c.x[0]), c.x[2])


@spells("is_finite chlo.is_inf chlo.is_pos_inf chlo.is_neg_inf", True)
def _classify(c: Call) -> Tensor:
    return c.x[0].workable().test(c.kind.replace("_", ""))


@spells("real imag", True)
def _part(c: Call) -> Tensor:
    x = c.x[0]
    if is_complex(x.element):
        return x.map(c.kind, element=c.result.element)
    return x if c.kind == "real" else x.map("zeros_like")


@spells("complex", True)
def _complex(c: Call) -> Tensor:
    return c.x[0].map("complex", c.x[1], element=c.result.element)


def converted(x: Tensor, element: str) -> Tensor:
    """What the new type cannot hold is open, unless that has an infinity."""
    if is_complex(x.element) and not is_complex(element):
        x = _parts(x)[0]
    is_tiny = is_float(element) and bits_of(element) < 16 and x.element != element
    if not is_tiny and not (is_float(x.element) and is_integer(element)):
        return x.to(element)
    wide, bits = x.to("f64"), bits_of(element)
    if is_tiny:
        kind: Any = numpy_dtype(DTYPES[element])
        finite = np.arange(1 << bits, dtype=np.uint8).view(kind).astype(float)
        is_held = wide.map("abs") <= float(finite[np.isfinite(finite)].max())
        return x.to(element).open_where(~is_held)
    least = 0 if element[0] == "u" else -(1 << bits - 1)
    is_held = (wide.map("trunc") >= float(least)) & (wide < float(least + (1 << bits)))
    return x.to(element).open_where(~is_held) if bits < 8 or element[0] == "u" else x.to(element)


@spells("convert", True)
def _convert(c: Call) -> Tensor:
    return converted(c.x[0], c.result.element)


@spells("map")
def _map(c: Call) -> list[Tensor]:
    return c.combine(*c.x)


@spells("fft")
def _fourier(c: Call) -> Tensor:
    lengths, op = c.integers("fft_length"), f"fft_{c.word('fft_type').lower()}n"
    if not c.x[0].count:
        return c.writer.full(c.result.shape, 0, c.result.element)
    dims = list(range(-len(lengths), 0))
    return c.writer.new(op, [c.x[0], lengths, dims], c.result.shape, c.result.element)
