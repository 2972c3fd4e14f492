"""nvFuser's dtypes under tgdb's names, and its type promotion. Needs no PyTorch."""

import enum
import functools
from collections.abc import Iterable
from typing import Any

from ..errors import UnavailableError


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
    Float8_e4m3fn = "float8_e4m3fn"
    Float8_e5m2 = "float8_e5m2"
    Float8_e8m0fnu = "float8_e8m0fnu"
    Float4_e2m1fn = "float4_e2m1fn"
    Float4_e2m1fn_x2 = "float4_e2m1fn_x2"


# Those that both have, in the order of promotion, each with its name in PyTorch.
TORCH_NAMES = {"bool": "bool", "i32": "int32", "i64": "int64", "f16": "float16"}
TORCH_NAMES |= {"bf16": "bfloat16", "f32": "float32", "f64": "float64"}
TORCH_NAMES |= {"c64": "complex64", "c128": "complex128"}
HALVES = ("f16", "bf16")
BOOLEAN, INTEGER, REAL, COMPLEX = range(4)


def name_of(dtype: Any) -> str:
    if not isinstance(dtype, DataType) or dtype.value is None:
        raise TypeError(f"a DataType such as DataType.Float is needed, not {dtype}")
    if dtype.value not in TORCH_NAMES:
        raise UnavailableError(f"tgdb has no dtype for {dtype}")
    return str(dtype.value)


def kind_of(dtype: str) -> int:
    kinds = {"i": INTEGER, "u": INTEGER, "c": COMPLEX}
    return BOOLEAN if dtype == "bool" else kinds.get(dtype[0], REAL)


def dtype_of_number(number: complex) -> str:
    kinds = [(bool, "bool"), (int, "i64"), (float, "f64")]
    return next((name for kind, name in kinds if isinstance(number, kind)), "c128")


def widened(dtype: str) -> str:
    return "f32" if dtype in HALVES else dtype


def _join(a: str, b: str) -> str:
    special = {("bf16", "f16"): "f32", ("c64", "f64"): "c128"}
    return special.get((min(a, b), max(a, b)), max(a, b, key=list(TORCH_NAMES).index))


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
