"""NumPy arrays as the tensors that cross the bridge."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .builder.terms import Source
from .dtypes import DTYPES
from .errors import UnavailableError, require

_NAMES = {dtype.long_name: name for name, dtype in DTYPES.items()}


def numpy_dtype(dtype: str) -> Any:
    """For one of tgdb's names."""
    name = DTYPES[dtype].long_name
    if hasattr(np, f"{name}_" if name == "bool" else name):
        return np.dtype(name)
    require("ml_dtypes", {"ml_dtypes": "ml_dtypes"})
    kind = getattr(importlib.import_module("ml_dtypes"), name, None)
    if kind is None:
        raise UnavailableError(f"NumPy has no dtype for {dtype}")
    return np.dtype(kind)


def dtype_name(dtype: Any) -> str:
    if dtype.name not in _NAMES:
        raise UnavailableError(f"tgdb has no dtype for {dtype}")
    return _NAMES[dtype.name]


def memory_of(array: Any) -> memoryview:
    """Of a dense one."""
    return memoryview(array.reshape(-1).view(np.uint8))


def allocate(dtype: str, shape: list[int]) -> tuple[Any, memoryview]:
    array = np.empty(shape, numpy_dtype(dtype))
    return array, memory_of(array)


def expose(tensor: Any) -> tuple[Any, str, memoryview]:
    array = np.asarray(tensor, order="C")
    return array, dtype_name(array.dtype), memory_of(array)


class LentOrInline:
    """A data policy: tgdb still has the tensors that it sent."""

    def __init__(self, lent: Sequence[Any]) -> None:
        self.places = {id(array): place for place, array in enumerate(lent)}

    def keep(self, tensor: Any) -> Any:
        if id(tensor) in self.places:
            return Source("lent", [self.places[id(tensor)]])
        return expose(tensor)[0].tolist() if tensor.size else []

    def place(self, kept: Mapping[str, Any], path: Path | None) -> Mapping[str, Any]:
        return kept
