"""Memory that shows what values do not: each tensor lies between margins, and starts as poison."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .recipes import Placed

POISONS = (0xFF, 0x7F)  # NaN, which max ignores; and a huge number, which a product with 0 hides
_BEFORE, _AFTER = 4 << 10, 256 << 10  # bytes
_MOST_HELD = 2 << 30  # bytes of the kernel's own tensors

_ATEN = torch.ops.aten
_EMPTY = {_ATEN.empty, _ATEN.empty_like, _ATEN.empty_strided, _ATEN.empty_permuted}
_EMPTY |= {_ATEN.new_empty, _ATEN.new_empty_strided}
_FILLED = {_ATEN.zeros, _ATEN.zeros_like, _ATEN.new_zeros, _ATEN.full, _ATEN.full_like}
_FILLED |= {_ATEN.new_full, _ATEN.ones, _ATEN.ones_like, _ATEN.new_ones}


def _as_bytes(x: torch.Tensor) -> torch.Tensor:
    return x.detach().contiguous().view(-1).view(torch.uint8)


@dataclasses.dataclass
class Block:
    memory: torch.Tensor  # bytes, with the margins
    tensor: torch.Tensor
    name: str | None = None  # of an input
    before: torch.Tensor | None = None  # of an input: a copy of `memory`

    def is_changed(self) -> bool:
        return self.before is not None and not torch.equal(self.memory, self.before)


class Memory(TorchDispatchMode):  # type: ignore[misc,unused-ignore]
    """While it is entered, new tensors come from it, also those that C++ code asks for."""

    supports_higher_order_operators = True

    def __init__(self, poison: int) -> None:
        super().__init__()
        self.poison, self.held = poison, 0
        self.blocks: list[Block] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or a compiled kernel would run uncompiled

    def _block(self, placed: Placed) -> Block:
        """The tensor's storage starts where it would without the margin."""
        like = placed.values
        size = placed.extent() * like.itemsize
        memory = torch.full(
            [_BEFORE + size + _AFTER], self.poison, dtype=torch.uint8, device=like.device
        )
        storage = memory.untyped_storage()[_BEFORE : _BEFORE + size]
        tensor = torch.empty(0, dtype=like.dtype, device=like.device)
        self.blocks.append(
            Block(memory, tensor.set_(storage, placed.offset, like.shape, placed.strides))
        )
        return self.blocks[-1]

    def input(self, name: str, placed: Placed) -> torch.Tensor:
        block = self._block(placed)
        placed.without_repeats(block.tensor).copy_(placed.without_repeats(placed.values))
        block.name, block.before = name, block.memory.clone()
        return block.tensor.detach()

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = op(*args, **(kwargs or {}))
        packet = getattr(op, "overloadpacket", None)
        if packet not in _EMPTY and packet not in _FILLED:
            return result
        is_plain = type(result) is torch.Tensor and result.layout == torch.strided
        if not is_plain or op._schema.is_mutable or result.is_meta or not result.numel():
            return result
        if self.held > _MOST_HELD or (kwargs or {}).get("pin_memory") or 0 in result.stride():
            return result
        block = self._block(Placed(result, result.stride()))
        self.held += len(block.memory)
        return (block.tensor.copy_(result) if packet in _FILLED else block.tensor).detach()

    def stray_write(self) -> str | None:
        """The first write outside a tensor, in words."""
        for block in self.blocks:
            x, margins = block.tensor, (block.memory[-_AFTER:], block.memory[:_BEFORE].flip(0))
            for where, margin in zip(("past the end", "before the start"), margins):
                if (margin != self.poison).any():
                    count = int((margin != self.poison).nonzero().max()) // x.itemsize + 1
                    what = block.name or f"a tensor of shape {list(x.shape)} that it allocated"
                    return f"up to {count} element{'s' * (count > 1)} {where} of {what}"
        return None

    def holds_poison(self, x: torch.Tensor) -> bool:
        return bool((_as_bytes(x).view(-1, x.itemsize) == self.poison).all(1).any())
