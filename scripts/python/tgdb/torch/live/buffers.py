"""Copies of what kernels wrote. They stay on their device while that has room."""

from __future__ import annotations

import dataclasses
import weakref
from typing import Any

import torch

_SPARE = 0.25  # of a GPU's memory, for the program's later kernels and for the judge
_LOOK_EVERY = 1 << 26  # bytes of copies


@dataclasses.dataclass(eq=False)
class Buffer:
    kernel: str
    tensor: torch.Tensor  # as the kernel left it
    memory: Any = None  # the storage_key of the buffer itself
    origin: Any = None  # which launch wrote it, and its name there
    lacks_bias: bool = False  # a library's product, to which a later kernel may add one
    has_passed: bool = False  # in the forward pass, so no fault of the backward pass starts in it
    is_saved: bool = False  # by the forward pass, for the backward pass
    is_transposed: bool = False  # in memory, as a library may want its operand
    device: torch.device | None = None  # of the buffer itself, if the copy has left that

    def is_from_library(self) -> bool:
        return self.kernel.startswith(("extern_kernels.", "torch.ops.", "aten."))

    def home(self) -> torch.device:
        return self.device or self.tensor.device

    def at_home(self) -> torch.Tensor:
        return self.tensor.to(self.home())


class _InMemoryOrder(Buffer):
    """A transposed buffer may hold a view of a value. This is then the value."""

    def __init__(self, buffer: Buffer) -> None:
        vars(self).update(vars(buffer), tensor=None, memory=None, buffer=buffer)
        self.origin = buffer.origin and (buffer.origin[0], f"{buffer.origin[1]}.mT")

    tensor = property(lambda self: self.buffer.tensor.mT)  # the copy may yet leave its device
    device = property(lambda self: self.buffer.device)


def in_each_order(buffers: list[Buffer]) -> list[Buffer]:
    return [
        x for own in buffers for x in [own, *([_InMemoryOrder(own)] if own.is_transposed else [])]
    ]


def _shortage(device: torch.device) -> int:
    """How many bytes it lacks of its spare memory. What PyTorch has cached counts as free."""
    if device.type != "cuda":
        return -(1 << 62)
    free, total = torch.cuda.mem_get_info(device)
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(_SPARE * total - free - cached)


class _Room:
    """On one device."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.allowance = device, 0
        self.copies: weakref.WeakKeyDictionary[Buffer, None] = weakref.WeakKeyDictionary()

    def has(self, size: int) -> bool:
        """The oldest copies make way, since the program's own needs may have grown."""
        self.allowance -= size
        if self.allowance >= 0:
            return True
        lacking = _shortage(self.device) + size
        for buffer in list(self.copies) if lacking > 0 else []:
            if lacking > 0:
                lacking -= buffer.tensor.nbytes
                buffer.tensor, buffer.device = buffer.tensor.cpu(), self.device
                del self.copies[buffer]
        self.allowance = min(_LOOK_EVERY, max(-lacking, 0))
        return lacking <= 0


_rooms: dict[torch.device, _Room] = {}


def copied(kernel: str, tensor: torch.Tensor, **fields: Any) -> Buffer:
    """The copy is in row-major order."""
    device, tensor = tensor.device, tensor.detach()
    room = _rooms.get(device) or _rooms.setdefault(device, _Room(device))
    if room.has(tensor.nbytes):
        try:
            buffer = Buffer(kernel, tensor.clone(memory_format=torch.contiguous_format), **fields)
            room.copies[buffer] = None
            return buffer
        except torch.OutOfMemoryError:  # the free memory may lie in pieces that are too small
            room.allowance = 0
    on_host = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor)
    return Buffer(kernel, on_host, device=device, **fields)
