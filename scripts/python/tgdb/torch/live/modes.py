"""The switches of PyTorch's that a call can leave set, for all that the program does after it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

# By name, how to read it, and how to set it if it can be.
_MODES: dict[str, tuple[Callable[[], Any], Callable[[Any], Any] | None]] = {
    "grad mode": (torch.is_grad_enabled, torch._C._set_grad_enabled),
    "the default dtype": (torch.get_default_dtype, torch.set_default_dtype),
    "__torch_function__": (torch._C._get_torch_function_state, torch._C._set_torch_function_state),
    "the count of function modes": (torch._C._len_torch_function_stack, None),
    "the count of dispatch modes": (torch._C._len_torch_dispatch_stack, None),
} | {
    f"autocast on {device}": (
        functools.partial(torch.is_autocast_enabled, device),
        functools.partial(torch.set_autocast_enabled, device),
    )
    for device in ("cpu", "cuda")
}


def present_modes() -> dict[str, str]:
    return {name: str(read()) for name, (read, _) in _MODES.items()}


def undos_of_modes() -> list[Callable[[], object]]:
    return [functools.partial(put, read()) for read, put in _MODES.values() if put]
