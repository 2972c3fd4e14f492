"""The switches in torch.backends that change results. They last as long as the process."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

# Setting one can change those after it.
_SWITCHES = (
    "fp32_precision",
    "cudnn.fp32_precision",
    "mkldnn.fp32_precision",
    "cudnn.allow_tf32",
    "cuda.matmul.allow_tf32",
    "cuda.matmul.fp32_precision",
    "cuda.matmul.allow_fp16_accumulation",
    *(f"cudnn.{op}.fp32_precision" for op in ("conv", "rnn")),
    *(f"mkldnn.{op}.fp32_precision" for op in ("matmul", "conv", "rnn")),
    *(f"cudnn.{name}" for name in ("enabled", "benchmark", "deterministic")),
    "mkldnn.enabled",
)


def read(switch: str) -> Any:
    """None for an `allow_tf32` that the newer `fp32_precision` contradicts."""
    try:
        return functools.reduce(getattr, switch.split("."), torch.backends)
    except RuntimeError:
        return None


def _write(switch: str, value: Any) -> None:
    *path, name = switch.split(".")
    setattr(functools.reduce(getattr, path, torch.backends), name, value)


@contextlib.contextmanager
def restored() -> Iterator[None]:
    """Undoes what the block does to them, and to the flushing of subnormal numbers."""
    before = {switch: read(switch) for switch in _SWITCHES}
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        for switch, value in before.items():
            if value is not None and read(switch) != value:
                _write(switch, value)
