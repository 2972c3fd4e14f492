"""NumPy's arrays. Dynamo computes them with PyTorch, but no graph can follow NumPy itself."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Mapping
from typing import Any

_ROUNDINGS = 16  # that two libraries may be apart without a doubt


def is_array(value: Any) -> bool:
    """Dynamo gives an array of rank 0 for a scalar."""
    numpy = sys.modules.get("numpy")
    is_numpys = numpy and (type(value) is numpy.ndarray or isinstance(value, numpy.generic))
    return bool(is_numpys and value.dtype.kind in "biufc")


def checksum(array: Any) -> int:
    return zlib.crc32(sys.modules["numpy"].ascontiguousarray(array))


def _are_near(a: Any, b: Any) -> bool:
    numpy = sys.modules["numpy"]
    a, b = numpy.atleast_1d(a, b)
    if a.shape != b.shape or b.dtype.kind not in "fc":
        return bool(numpy.array_equal(a, b))
    share = _ROUNDINGS * numpy.finfo(b.dtype).eps
    scale = numpy.abs(b[numpy.isfinite(b)]).sum(dtype=float) / max(b.size, 1)
    return bool(numpy.allclose(a, b, share, share * scale, equal_nan=True))


def first_apart(a: Mapping[str, Any], b: Mapping[str, Any]) -> str | None:
    return next((path for path in a if path in b and not _are_near(b[path], a[path])), None)
