"""A few numbers that stand for a tensor: equal for equal bits, and near for near numbers.

They are a hash, a count of NaNs and infinities, the sum of squares, the plain sum, and four sums
with fixed random signs. The last four of two tensors differ by about the distance between those.
core/tensor/summary.c computes them on the host, and `Stage` does the same on any other device.
"""

from __future__ import annotations

import ctypes
import functools
import os
import random
import struct
from pathlib import Path
from typing import Any

import torch

from ..tensors import comparable

BLOCK, PROJECTIONS = 512, 4
FORMAT = struct.Struct(f"<q{3 + PROJECTIONS}d")
_MIXERS = (0x2545F4914F6CDD1D, 0x369DEA0F31A53F85)
_LARGE = {torch.float32: 1e38, torch.float64: 1e150}  # as in masks; these count as infinite
_STAGED = 1 << 23  # elements


@functools.cache
def _tables() -> tuple[torch.Tensor, torch.Tensor]:
    """For the elements of a block, their signs; and for its 32-bit words, their weights."""
    draw = random.Random(0).random  # whose sequence every Python keeps
    signs = [[1.0 if draw() < 0.5 else -1.0 for _ in range(BLOCK)] for _ in range(PROJECTIONS)]
    weights = [int(draw() * (1 << 31)) | 1 for _ in range(2 * BLOCK)]
    return (
        torch.tensor(signs, dtype=torch.float64, device="cpu"),
        torch.tensor(weights, dtype=torch.int32, device="cpu"),
    )


def numbers_of(tensor: torch.Tensor) -> torch.Tensor:
    """In f32 or f64."""
    if tensor.is_neg() or tensor.is_complex():
        tensor = tensor.resolve_neg().resolve_conj()
        tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    if tensor.dtype in _LARGE:
        return tensor
    return comparable(tensor).to(torch.float32 if tensor.itemsize < 4 else torch.float64)


class Host:
    def __init__(self) -> None:
        library = ctypes.CDLL(str(Path(os.environ["TGDB_OBSERVER"], "summary.so")))
        self.summarise = library.tensor_summarise
        self.summarise.argtypes = [ctypes.c_void_p, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 3]
        self.tables = [table.data_ptr() for table in _tables()]
        self.result = ctypes.create_string_buffer(FORMAT.size)

    def add(self, numbers: torch.Tensor) -> bytes:
        own = numbers.contiguous()
        self.summarise(own.data_ptr(), own.numel(), own.itemsize, *self.tables, self.result)
        return self.result.raw


def _of_blocks(blocks: torch.Tensor, numbers: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each block's share of the hash and of the sums. `numbers` count them within their tensors."""
    signs, weights = (table.to(blocks.device) for table in _tables())
    mixed = (numbers + 1) * _MIXERS[0]
    mixed = (mixed ^ mixed >> 32) * _MIXERS[1]
    words = blocks.view(torch.int32).long()
    hashes = words.mul_(weights[: words.shape[1]]).sum(1) * (mixed | 1)
    is_plain = blocks.abs() < _LARGE[blocks.dtype]
    specials = (
        (~is_plain).sum(1) + (blocks.isnan().sum(1) << 2) + ((~is_plain & (blocks < 0)).sum(1) << 1)
    )
    plain = torch.where(is_plain, blocks, 0).double()
    bits = mixed[:, None] >> (60 + torch.arange(PROJECTIONS, device=blocks.device)) & 1
    sums = torch.stack([specials.double(), plain.square().sum(1), plain.sum(1)], 1)
    return hashes, torch.cat([sums, plain @ signs.T * (1 - 2 * bits)], 1)


class Stage:
    """Of one device and dtype. A tensor costs one copy, and many share the rest of the work."""

    def __init__(self, like: torch.Tensor, size: int = _STAGED) -> None:
        with torch.inference_mode(False):
            self.memory = torch.zeros(size, dtype=like.dtype, device=like.device)
        self.used = 0
        self.parts: list[tuple[bytearray, int, int]] = []  # a summary, its first block, and a count

    def add(self, numbers: torch.Tensor) -> bytearray:
        """The summary is whole after `finish`."""
        summary, size = bytearray(FORMAT.size), len(self.memory)
        pieces = numbers.reshape(-1).split(size) if numbers.numel() > size else [numbers]
        for place, piece in enumerate(pieces):
            if self.used + piece.numel() > size:
                self.finish()
            self.memory[self.used : self.used + piece.numel()].view(piece.shape).copy_(piece)
            count = -(-piece.numel() // BLOCK)
            self.parts.append((summary, place * size // BLOCK, count))
            self.used += count * BLOCK
        return summary

    def finish(self) -> None:
        if not self.parts:
            return
        if self.memory.is_cuda:  # the copies may be on several streams
            torch.cuda.synchronize(self.memory.device)
        summaries, *places = zip(*self.parts)
        firsts, counts = torch.tensor(places, device=self.memory.device)
        owners = torch.repeat_interleave(counts, output_size=self.used // BLOCK)
        numbers = (firsts + counts - counts.cumsum(0))[owners]
        numbers += torch.arange(len(owners), device=owners.device)
        shares = _of_blocks(self.memory[: self.used].view(-1, BLOCK), numbers)
        self.memory[: self.used].zero_()
        totals = [x.new_zeros(len(counts), *x.shape[1:]).index_add_(0, owners, x) for x in shares]
        for summary, own_hash, sums in zip(summaries, *(x.tolist() for x in totals)):
            _add_to(summary, own_hash, sums)
        self.used, self.parts = 0, []


def _add_to(summary: bytearray, own_hash: int, sums: Any) -> None:
    before, *others = FORMAT.unpack(summary)
    total = ctypes.c_int64(before + own_hash).value
    FORMAT.pack_into(summary, 0, total, *map(float.__add__, others, sums))
