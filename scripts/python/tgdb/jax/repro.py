"""A short file that needs only JAX, with the StableHLO beside it."""

from __future__ import annotations

import inspect
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..builder.data import write_atomically, write_named_by_contents
from ..stablehlo.files import readable
from ..stablehlo.module import Function
from ..stablehlo.types import is_splat
from .compiler import compile_and_run

_TEXT = '''"""Runs {module} on XLA, and exits with 1 while a result is wrong."""

import sys
from pathlib import Path
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
from numpy import inf, nan

HERE = Path(__file__).parent


{compiler}
{loader}
inputs = [{inputs}]
# Each result, and how far rounding can move its elements. A bound of 0 demands the same bits.
expected = [{expected}]

_, run = compile_and_run((HERE / {module!r}).read_text(), jax.devices({platform!r})[0], {{}})
for number, (got, (right, bound)) in enumerate(zip(run(inputs), expected)):
    wide = object if right.dtype.kind in "iu" else complex if np.iscomplexobj(right) else float
    got, right = got.astype(wide), right.astype(wide)
    with np.errstate(invalid="ignore"):
        is_near = (abs(got - right) <= bound) | (bound == inf)
        is_right = is_near | (got == right) | (got != got) & (right != right)
    if wide is float:
        is_right &= (bound > 0) | (right != 0) | (np.signbit(got) == np.signbit(right))
    if not np.all(is_right):
        at = tuple(np.argwhere(~np.asarray(is_right, bool))[0].tolist())
        element = f"result {{number}} at {{list(at)}}"
        sys.exit(f"FAILED: {{element}} is {{got[at]}}, and should be {{right[at]}}")
print("passed")
'''


def _number(x: Any) -> str:
    return f"complex({x.real!r}, {x.imag!r})" if isinstance(x, complex) else repr(x)


def spelt(array: Any, stored: dict[str, Any], most: int = 64) -> str:
    """As Python. One with over `most` different elements goes to `stored`."""
    dtype = f"jnp.{array.dtype.name}"
    if is_splat(array):
        return f"np.full({array.shape}, {_number(array.flat[0].item())}, {dtype})"
    if array.size <= most:
        numbers = ", ".join(map(_number, array.ravel().tolist()))
        return f"np.array([{numbers}], {dtype}).reshape({array.shape})"
    key = f"array{len(stored)}"
    stored[key] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return f'data["{key}"].view({dtype}).reshape({array.shape})'


def write(
    function: Function,
    inputs: Sequence[Any],
    expected: Sequence[Any],
    bounds: Sequence[Any],
    platform: str,
    path: Path,
) -> Path | None:
    """Gives the path of the data, if that needs a file."""
    stored: dict[str, Any] = {}
    pairs = (f"({spelt(x, stored)}, {spelt(bound, stored)})" for x, bound in zip(expected, bounds))
    fields = {"inputs": ", ".join(spelt(x, stored) for x in inputs), "expected": ", ".join(pairs)}
    data = None
    if stored:
        stream = io.BytesIO()
        np.savez_compressed(stream, **stored)
        data = write_named_by_contents(path, ".npz", [stream.getvalue()])
    beside = write_named_by_contents(path, ".mlir", [readable(function).encode()])
    fields |= {
        "loader": f"\ndata = np.load(HERE / {data.name!r})" if data else "",
        "module": beside.name,
    }
    text = _TEXT.format(**fields, compiler=inspect.getsource(compile_and_run), platform=platform)
    write_atomically(path, [text.encode()])
    return data or beside
