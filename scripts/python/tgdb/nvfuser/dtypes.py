"""nvFuser's dtypes under tgdb's names, and its type promotion. Needs no PyTorch."""

import enum
import functools
from collections.abc import Iterable
from typing import Any

from ..dtypes import DTYPES


class DataType(enum.Enum):
    Null = None
    Bool = "bool"
    Int32 = "i32"
    Int = "i64"
    Index = "i64"
    Half = "f16"
    BFloat16 = "bf16"
    Float = "f32"
    Double = "f64"
    ComplexFloat = "c64"
    ComplexDouble = "c128"
    UInt64 = "u64"
    Float8_e4m3fn = "f8e4m3fn"
    Float8_e5m2 = "f8e5m2"
    Float8_e8m0fnu = "f8e8m0"
    Float4_e2m1fn = "f4e2m1"
    Float4_e2m1fn_x2 = "f4e2m1x2"


_OWN = [DTYPES[own.value] for own in DataType if own.value]
TORCH_NAMES = {own.name: own.long_name for own in _OWN}
NARROW_FLOATS = [own.name for own in _OWN if own.numbers == "FLOAT" and own.bits < 32]
BOOLEAN, INTEGER, REAL, COMPLEX = range(4)


def name_of(dtype: Any) -> str:
    if not isinstance(dtype, DataType) or dtype.value is None:
        raise TypeError(f"a DataType such as DataType.Float is needed, not {dtype}")
    return str(dtype.value)


def kind_of(dtype: str) -> int:
    kinds = {"i": INTEGER, "u": INTEGER, "c": COMPLEX}
    return BOOLEAN if dtype == "bool" else kinds.get(dtype[0], REAL)


def dtype_of_number(number: complex) -> str:
    kinds = [(bool, "bool"), (int, "i64"), (float, "f64")]
    return next((name for kind, name in kinds if isinstance(number, kind)), "c128")


def widened(dtype: str) -> str:
    return "f32" if dtype in NARROW_FLOATS else dtype


def _join(a: str, b: str) -> str:
    low, high = sorted((a, b), key=lambda dtype: (kind_of(dtype), DTYPES[dtype].bits, dtype))
    if a != b and kind_of(low) == kind_of(high) == REAL and DTYPES[a].bits == DTYPES[b].bits:
        return "f32"
    return "c128" if (low, high) == ("f64", "c64") else high


def _join_weaker(strong: str, weak: str) -> str:
    if kind_of(weak) <= kind_of(strong):
        return strong
    return _join(strong, "c64") if kind_of(strong) == REAL else weak


def promoted(*by_strength: Iterable[str]) -> str:
    """A weaker operand counts only if it is of a higher kind. Unlike in PyTorch, a scalar then
    keeps its width: an integer tensor and a Double give f64."""
    groups = [list(group) for group in by_strength]
    joined = [functools.reduce(_join, group) for group in groups if group]
    return functools.reduce(_join_weaker, joined)
