"""Tensors that tgdb reads where they lie, and its requests. core/tensor/loan.c sends those."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ...bridge.channel import Handler
from ...live.link import Header, Loan
from ..tensors import dtype_name, span
from . import gpu
from .context import aside

LARGE = 1 << 16  # bytes
_MOST_SPREAD = 4  # times as much memory as a large tensor's own elements fill


def as_rows(tensor: torch.Tensor) -> torch.Tensor:
    """The same elements in row-major order, on their own device."""
    if tensor._is_zerotensor():  # it has no memory
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return tensor.detach().resolve_conj().resolve_neg().contiguous()


def memory_under(tensor: torch.Tensor) -> torch.Tensor | None:
    """For an input with strides or an offset: its storage up to its last element, if that is
    better to lend than a copy of the elements."""
    if not tensor.numel() or (tensor.is_contiguous() and not tensor.storage_offset()):
        return None
    extent = int(tensor.storage_offset()) + span(tensor.shape, tensor.stride())
    spread = _MOST_SPREAD if tensor.nbytes >= LARGE else 1
    return tensor.as_strided([extent], [1], 0) if extent <= spread * tensor.numel() else None


def _read(request: bytes) -> Any:
    """Any memory of this process, whether or not PyTorch has allocated it."""
    address, size, device = struct.unpack("<Qqq", request)
    if device < 0:
        return (ctypes.c_ubyte * size).from_address(address)
    return copy_to_host(address, size, torch.device("cuda", device))


def copy_to_host(address: int, size: int, device: torch.device) -> bytearray:
    storage = torch._C._construct_storage_from_data_pointer(address, device, size)
    copy = bytearray(size)
    there = torch.empty(0, dtype=torch.uint8, device=device).set_(storage)
    torch.frombuffer(copy, dtype=torch.uint8).copy_(there)
    return copy


# By verb. They run aside, while the program waits.
HANDLERS: dict[str, Handler] = {"read": _read} | gpu.HANDLERS


def _serve(serve: Callable[[], Header]) -> Header:
    try:
        return aside(serve)
    finally:
        gpu.end_loan()


def _lend(tensors: Sequence[torch.Tensor]) -> Loan:
    held = [as_rows(x if x.is_cuda else x.cpu()) for x in tensors]
    for device in {x.device for x in held if x.is_cuda}:
        torch.cuda.synchronize(device)
    places = [
        (dtype_name(x.dtype), list(x.shape), x.data_ptr(), x.get_device() if x.is_cuda else -1)
        for x in held
    ]
    gpu.prepare(held)
    return Loan(held, places, HANDLERS, _serve)


def lend(tensors: Sequence[torch.Tensor]) -> Loan | None:
    """Only those that are not in row-major order are copied."""
    return aside(lambda: _lend(tensors)) if tensors else None
