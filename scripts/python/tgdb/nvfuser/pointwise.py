"""The elementwise ops of fd.ops. nvFuser's promotions become casts in the graph."""

import functools
from typing import Any

import torch

from ..torch.tensors import as_tensor
from .dtypes import BOOLEAN, INTEGER, REAL, kind_of, name_of, promoted, widened
from .terms import OPS, Evaluator, Term, op, term_of, torch_dtype
from .vocabulary import COMPARISONS, FLOAT_OPS, ON_INTEGERS, PROMOTING_OPS, TYPE_KEEPING_OPS

# The ops that ATen has for a number in first place, and in second.
_NUMBER_FIRST = {"add", "sub", "mul", "div"}
_NUMBER_SECOND = {*_NUMBER_FIRST, *COMPARISONS, *ON_INTEGERS, "pow", "fmod", "remainder"} - {"gcd"}


def as_tensor_term(b: Evaluator, x: Term) -> Term:
    return x if x.is_tensor else b.call("scalar_tensor", x, dtype=torch_dtype(x.dtype))


def converted(b: Evaluator, operand: Any, dtype: str) -> Term:
    """A scalar keeps its value within its kind, as in nvFuser's promotion."""
    x = term_of(operand)
    if x.is_tensor and x.dtype != dtype:
        return b.call("prims.convert_element_type", x, torch_dtype(dtype))
    if kind_of(x.dtype) != kind_of(dtype):
        return _cast_scalar(b, x, dtype)
    return x if x.dtype == dtype else Term(x.argument, x.value, dtype, x.is_constant)


def _cast_scalar(b: Evaluator, x: Term, dtype: str) -> Term:
    value = as_tensor(x.value).to(torch_dtype(dtype)).item()
    if x.is_constant:
        return b.scalar("", value, dtype)
    if kind_of(x.dtype) == INTEGER and kind_of(dtype) == REAL:
        return b.scalar("sym_float", float(x.value), dtype, x)
    held = b.call("prims.convert_element_type", as_tensor_term(b, x), torch_dtype(dtype))
    return b.scalar("item", value, dtype, held)


@op("cast")
def cast(b: Evaluator, arg: Any, dtype: Any) -> Term:
    x, wanted = term_of(arg), name_of(dtype)
    if x.is_tensor or kind_of(wanted) == kind_of(x.dtype) == INTEGER:
        return converted(b, x, wanted)
    return _cast_scalar(b, x, wanted)


def common_dtype(*operands: Any) -> str:
    terms = [term_of(x) for x in operands]
    return promoted(
        (x.dtype for x in terms if x.rank),
        (x.dtype for x in terms if x.is_tensor and not x.rank),
        (widened(x.dtype) for x in terms if not x.is_tensor),
    )


def _apply(b: Evaluator, name: str, dtype: str, *operands: Any, **keywords: Any) -> Term:
    terms = [converted(b, x, dtype) for x in operands]
    if not any(x.is_tensor for x in terms):
        result = b.on_scalars(name, *terms, **keywords)
        return converted(b, result, dtype) if kind_of(result.dtype) == kind_of(dtype) else result
    stays = [name in _NUMBER_FIRST, name in _NUMBER_SECOND, False]
    terms = [x if may else as_tensor_term(b, x) for x, may in zip(terms, stays)]
    return b.call(name, *terms, **keywords)


def promoting(name: str, b: Evaluator, *operands: Any) -> Term:
    return _apply(b, name, widened(common_dtype(*operands)), *operands)


def floating(name: str, b: Evaluator, *operands: Any) -> Term:
    dtype = widened(common_dtype(*operands))
    return _apply(b, name, dtype if kind_of(dtype) >= REAL else "f32", *operands)


def _keeping_type(name: str, b: Evaluator, arg: Any) -> Term:
    x = term_of(arg)
    if name in ("real", "imag") and (x.base or x) in b.written:  # tgdb refuses a write under these
        x = b.call("clone", x)
    return _apply(b, name, x.dtype, x)


def _on_integers(name: str, b: Evaluator, *operands: Any) -> Term:
    dtype = common_dtype(*operands)
    if kind_of(dtype) > INTEGER:
        raise TypeError(f"it needs integers or booleans, not {dtype}")
    return _apply(b, name, dtype, *operands)


def _logical(name: str, b: Evaluator, *operands: Any) -> Term:
    return _apply(b, name, "bool", *operands)


for _rule, _names in [
    (promoting, [*PROMOTING_OPS, *COMPARISONS]),
    (floating, FLOAT_OPS),
    (_keeping_type, TYPE_KEEPING_OPS),
    (_on_integers, ON_INTEGERS),
    (_logical, ["logical_and", "logical_or", "logical_not"]),
]:
    OPS.update({name: (functools.partial(_rule, name), 1) for name in _names})
op("truediv")(functools.partial(floating, "div"))
op("mod")(functools.partial(_on_integers, "fmod"))


@op("div")
def div(b: Evaluator, a: Any, divisor: Any) -> Term:
    dtype = widened(common_dtype(a, divisor))
    mode = {"rounding_mode": "trunc"} if kind_of(dtype) <= INTEGER else {}
    return _apply(b, "div", dtype, a, divisor, **mode)


@op("ceilDiv", "ceildiv")
def ceil_div(b: Evaluator, a: Any, divisor: Any) -> Term:
    return div(b, promoting("sub", b, promoting("add", b, a, divisor), 1), divisor)


@op("erfcinv")
def erfcinv(b: Evaluator, arg: Any) -> Term:
    return promoting(
        "mul", b, floating("special_ndtri", b, floating("mul", b, arg, 0.5)), -(0.5**0.5)
    )


@op("logical_right_shift")
def logical_right_shift(b: Evaluator, arg: Any, shift: Any) -> Term:
    dtype = common_dtype(arg, shift)
    lowest = converted(b, torch.iinfo(torch_dtype(dtype)).min, dtype)
    signs = _apply(b, "bitwise_right_shift", dtype, lowest, shift)
    kept = _apply(b, "bitwise_not", dtype, _apply(b, "bitwise_left_shift", dtype, signs, 1))
    shifted = _apply(b, "bitwise_right_shift", dtype, arg, shift)
    is_within = _apply(b, "lt", dtype, shift, torch.iinfo(torch_dtype(dtype)).bits)
    return where(b, is_within, _apply(b, "bitwise_and", dtype, shifted, kept), 0)


@op("set", "segment_set", "print")
def copy(b: Evaluator, arg: Any) -> Term:
    return b.call("clone", arg) if term_of(arg).is_tensor else term_of(arg)


@op("where")
def where(b: Evaluator, condition: Any, a: Any, other: Any) -> Term:
    test, dtype = term_of(condition), common_dtype(a, other)
    if kind_of(test.dtype) != BOOLEAN:
        raise TypeError(f"the condition must be Bool, not {test.dtype}")
    x, y = converted(b, a, dtype), converted(b, other, dtype)
    if not any(term.is_tensor for term in (test, x, y)):
        return converted(b, b.on_scalars("where", test, x, y), dtype)
    return b.call("where", as_tensor_term(b, test), x if y.is_tensor else as_tensor_term(b, x), y)


@op("add_alpha")
def add_alpha(b: Evaluator, a: Any, other: Any, alpha: Any, name: str = "add") -> Term:
    dtype = widened(common_dtype(a, other))
    return _apply(b, name, dtype, a, _apply(b, "mul", dtype, other, alpha))


op("sub_alpha")(functools.partial(add_alpha, name="sub"))


@op("addcmul")
def addcmul(b: Evaluator, a: Any, x: Any, y: Any, alpha: Any) -> Term:
    dtype = widened(common_dtype(a, x, y))
    product = _apply(b, "mul", dtype, x, _apply(b, "mul", dtype, y, alpha))
    return _apply(b, "add", dtype, a, product)


op("lerp")(functools.partial(promoting, "lerp"))


@op("clamp")
def _with_limits(
    b: Evaluator, arg: Term, low: Any = None, high: Any = None, name: str = "clamp"
) -> Term:
    limits = [None if x is None else converted(b, x, arg.dtype) for x in (low, high)]
    return b.call(name, arg, *limits)


op("threshold")(functools.partial(_with_limits, name="threshold"))


@op("gelu")
def gelu(b: Evaluator, arg: Term, approximate: str = "none") -> Term:
    return b.call("gelu", converted(b, arg, widened(arg.dtype)), approximate=approximate)


op("tanh_gelu")(functools.partial(gelu, approximate="tanh"))
