"""StableHLO's types, and its dense constants as NumPy's arrays."""

from __future__ import annotations

import dataclasses
import functools
import math
import re
from typing import Any

import numpy as np

from ..arrays import numpy_dtype
from ..errors import InputError, UnavailableError

# By element type, the dtype that holds it.
DTYPES = {"i1": "bool", "complex<f32>": "c64", "complex<f64>": "c128"}
DTYPES |= {name: name for name in ("i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64")}
DTYPES |= {f"ui{bits}": f"u{bits}" for bits in (8, 16, 32, 64)}
DTYPES |= {f"f8E{x}": f"f8e{x.lower()}" for x in ("4M3FN", "5M2", "4M3FNUZ", "5M2FNUZ")}
DTYPES |= {"f8E8M0FNU": "f8e8m0", "f4E2M1FN": "f4e2m1"}
ELEMENTS = {dtype: element for element, dtype in DTYPES.items()}
DTYPES |= {"i2": "i8", "i4": "i8", "ui2": "u8", "ui4": "u8"}


@dataclasses.dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]  # -1 is a size that is not known
    element: str

    def __str__(self) -> str:
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{self.element}>"


@functools.lru_cache(4096)
def tensor_type(text: str) -> TensorType:
    found = re.fullmatch(r"tensor<((?:(?:\d+|\?)x)*)(.+?)(, #stablehlo\.bounds<.*>)?>", text)
    if not found or found[2] not in DTYPES:
        raise UnavailableError(f"tgdb has no type for {found[2] if found else text}")
    return TensorType(tuple(int(x.replace("?", "-1")) for x in found[1].split("x")[:-1]), found[2])


def bits_of(element: str) -> int:
    return int(re.findall(r"\d+", element)[0]) * (2 if is_complex(element) else 1)


def is_complex(element: str) -> bool:
    return element.startswith("complex")


def is_integer(element: str) -> bool:
    return element.startswith(("i", "ui")) and element != "i1"


def is_float(element: str) -> bool:
    return element.startswith(("f", "bf"))


def _from_bytes(data: bytes, kind: TensorType) -> Any:
    dtype, count = numpy_dtype(DTYPES[kind.element]), math.prod(kind.shape)
    if kind.element == "i1" and len(data) != count:
        return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")[:count].astype(bool)
    array = np.frombuffer(data, dtype)
    spare = 8 - bits_of(kind.element) if is_integer(kind.element) else 0
    return (array << spare) >> spare if spare > 0 else array


def _from_words(words: list[str], element: str) -> Any:
    if is_complex(element):
        return _from_words(words, element[8:-1]).view(numpy_dtype(DTYPES[element]))
    dtype = numpy_dtype(DTYPES[element])
    if not is_float(element):
        return np.array(
            [{"true": 1, "false": 0}.get(x) or int(x.replace("false", "0"), 0) for x in words],
            dtype,
        )
    array = np.array([0 if x.startswith("0x") else float(x) for x in words]).astype(dtype)
    for place, word in enumerate(words):
        if word.startswith("0x"):
            array.view(f"u{dtype.itemsize}")[place] = int(word, 16)
    return array


def dense_array(attribute: str) -> Any:
    """Of `dense<...> : TYPE`. If all elements are one, the array's strides are 0."""
    found = re.fullmatch(r"dense<(.*)> : (tensor<.*>)", attribute, re.S)
    if not found:
        raise UnavailableError(f"tgdb cannot read the constant {attribute[:40]}")
    body, kind = found[1], tensor_type(found[2])
    if body.startswith('"0x'):
        flat = _from_bytes(bytes.fromhex(body[3:-1]), kind)
    else:
        flat = _from_words(re.findall(r"[^\s,\[\]()]+", body), kind.element)
    if flat.size not in (1, math.prod(kind.shape)):
        raise InputError(f"a constant of the type {kind} has {flat.size} elements, or is elided")
    return (
        np.broadcast_to(flat.reshape(()), kind.shape)
        if flat.size == 1
        else flat.reshape(kind.shape)
    )


def is_splat(array: Any) -> bool:
    if not array.size or not any(array.strides):
        return bool(array.size)
    rows = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8)
    return bool((rows == rows[0]).all())


def _word(x: Any, element: str) -> str:
    if is_complex(element):
        return f"({_word(x.real, element[8:-1])}, {_word(x.imag, element[8:-1])})"
    if not is_float(element):
        return str(bool(x)).lower() if element == "i1" else str(int(x))
    if not np.isfinite(float(x)):
        return f"0x{int(x.view(f'u{x.itemsize}')):X}"
    return str(np.format_float_scientific(x if x.itemsize > 2 else float(x), trim="0"))


def _nested(array: Any, element: str) -> str:
    if not array.ndim:
        return _word(array[()], element)
    return f"[{', '.join(_nested(row, element) for row in array)}]"


def dense_attribute(array: Any, element: str) -> str:
    """Numbers are written out, unless there are many."""
    kind = TensorType(array.shape, element)
    if is_splat(array):
        body = _word(array.flat[0], element)
    elif array.size > 256 and bits_of(element) >= 8:
        body = f'"0x{array.tobytes().hex()}"'
    else:
        body = _nested(array, element) if array.size else ""
    return f"dense<{body}> : {kind}"
