"""Catching kernels that write past the end of a buffer.

Left alone, such a write damages the heap, and whether anything shows is luck. So each buffer that
Inductor's CPU code allocates gets a margin behind it, filled with a pattern.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

_PATTERN, _LEAST_BYTES, _MOST_BYTES = 0xA5, 1 << 12, 1 << 20
_margins: list[tuple[torch.Tensor, str]] = []


def _allocate(size: Sequence[int], stride: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    layout = torch.empty_strided(size, stride, dtype=dtype, device="meta")
    used = layout.untyped_storage().nbytes()
    memory = torch.empty(
        used + min(max(used, _LEAST_BYTES), _MOST_BYTES), dtype=torch.uint8, device="cpu"
    )
    _margins.append((memory[used:].fill_(_PATTERN), f"{dtype} of shape {list(size)}"))
    return torch.empty(0, dtype=dtype, device="cpu").set_(memory.untyped_storage(), 0, size, stride)


def install() -> bool:
    """False when this PyTorch allocates in some other way."""
    guards: Any = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    _margins.clear()
    if not hasattr(guards, "_empty_strided_cpu"):
        return False
    guards._empty_strided_cpu = _allocate
    return True


def overrun() -> str | None:
    """Describes the first buffer that was overrun since the last look."""
    found = next((name for margin, name in _margins if (margin != _PATTERN).any()), None)
    _margins.clear()
    return found
