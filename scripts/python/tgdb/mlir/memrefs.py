"""Calling a function that MLIR has lowered to LLVM, through its C interface."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..arrays import numpy_dtype
from ..target import Value


def _to_bf16(real: float) -> float:
    """A bf16 is returned in the low half of a float's register."""
    bits = np.array(real).astype(numpy_dtype("bf16")).view(np.uint16)
    return float(bits.astype(np.uint32).view(np.float32))


# LLVM's code calls these, and only newer systems have them.
BF16_ROUTINES = {
    "__truncsfbf2": ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)(_to_bf16),
    "__truncdfbf2": ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_double)(_to_bf16),
}


@functools.cache
def _descriptor(rank: int) -> Any:
    fields: list[Any] = [("allocated", ctypes.c_void_p), ("aligned", ctypes.c_void_p)]
    fields += [("offset", ctypes.c_int64)]
    fields += [("sizes", ctypes.c_int64 * rank), ("strides", ctypes.c_int64 * rank)]
    return type(f"Memref{rank}", (ctypes.Structure,), {"_fields_": fields})


def _described(array: Any) -> Any:
    strides = tuple(int(np.prod(array.shape[dim + 1 :])) for dim in range(array.ndim))
    return _descriptor(array.ndim)(array.ctypes.data, array.ctypes.data, 0, array.shape, strides)


def _copy_of(memref: Any, value: Value) -> Any:
    dtype, sizes = numpy_dtype(value.dtype), list(memref.sizes)
    if 0 in sizes:
        return np.empty(sizes, dtype)
    extent = memref.offset + 1 + sum((n - 1) * step for n, step in zip(sizes, memref.strides))
    memory = ctypes.string_at(memref.aligned, extent * dtype.itemsize)
    strides = [step * dtype.itemsize for step in memref.strides]
    array = np.ndarray(sizes, dtype, memory, memref.offset * dtype.itemsize, strides).copy()
    # Only the lowest bit of an i1 is defined.
    return (array.view(np.uint8) & 1).astype(bool) if value.dtype == "bool" else array


def call(invoke: Callable[..., None], arrays: Sequence[Any], outputs: Sequence[Value]) -> list[Any]:
    """`invoke` takes the address of each argument; the first is where the results go."""
    fields = [(f"result{k}", _descriptor(len(value.shape))) for k, value in enumerate(outputs)]
    results = type("Results", (ctypes.Structure,), {"_fields_": fields})()
    memrefs = [results] * bool(outputs) + [_described(array) for array in arrays]
    invoke(*(ctypes.pointer(ctypes.pointer(memref)) for memref in memrefs))
    return [_copy_of(getattr(results, name), value) for (name, _), value in zip(fields, outputs)]
