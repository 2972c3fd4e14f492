"""NumPy arrays as the tensors that cross the bridge."""

import importlib
from typing import Any

import numpy as np

from .bridge.channel import DTYPE_NAMES
from .errors import UnavailableError, require

_NUMPY_NAMES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16"]
_NUMPY_NAMES += ["float32", "float64", "complex64", "complex128"]


def numpy_dtype(dtype: str) -> Any:
    """For one of tgdb's names."""
    if dtype == "bf16":
        require("ml_dtypes", {"ml_dtypes": "ml_dtypes"})
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    return np.dtype(_NUMPY_NAMES[DTYPE_NAMES.index(dtype)])


def dtype_name(dtype: Any) -> str:
    if dtype.name not in _NUMPY_NAMES:
        raise UnavailableError(f"tgdb has no dtype for {dtype}")
    return DTYPE_NAMES[_NUMPY_NAMES.index(dtype.name)]


def memory_of(array: Any) -> memoryview:
    """Of a dense one."""
    return memoryview(array.reshape(-1).view(np.uint8))


def allocate(dtype: str, shape: list[int]) -> tuple[Any, memoryview]:
    array = np.empty(shape, numpy_dtype(dtype))
    return array, memory_of(array)


def expose(tensor: Any) -> tuple[Any, str, memoryview]:
    array = np.asarray(tensor, order="C")
    return array, dtype_name(array.dtype), memory_of(array)
