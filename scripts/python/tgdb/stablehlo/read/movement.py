"""Ops that only move elements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .call import Call, spells
from .tensor import Tensor, joined


@spells("broadcast_in_dim dynamic_broadcast_in_dim")
def _broadcast(c: Call) -> Tensor:
    x, dims = c.x[0], c.integers("broadcast_dimensions")
    shape = c.known(1) if c.x[1:] else c.result.shape
    is_trailing = dims == list(range(len(shape) - x.rank, len(shape)))
    result = (x if is_trailing else x.placed(dims, len(shape))).expand(shape)
    if x.known is not None and is_trailing and result is not x:
        result.known = np.broadcast_to(x.known, shape)
    return result


@spells("reshape dynamic_reshape")
def _reshape(c: Call) -> Tensor:
    return c.x[0].reshape(c.known(1) if c.x[1:] else c.result.shape)


@spells("transpose")
def _transpose(c: Call) -> Tensor:
    return c.x[0].permute(c.integers("permutation"))


@spells("reverse")
def _reverse(c: Call) -> Tensor:
    return c.x[0].apply("flip", dims) if (dims := c.integers("dimensions")) else c.x[0]


@spells("concatenate")
def _concatenate(c: Call) -> Tensor:
    return joined(c.x, c.integer("dimension"))


@spells("slice")
def _slice(c: Call) -> Tensor:
    x = c.x[0]
    for dim, bounds in enumerate(
        zip(*map(c.integers, ("start_indices", "limit_indices", "strides")))
    ):
        x = x.slice(dim, *bounds)
    return x


@spells("iota dynamic_iota")
def _iota(c: Call) -> Tensor:
    shape = c.known(0) if c.x else c.result.shape
    return c.writer.counting(shape, c.integer("iota_dimension")).to(c.result.element).expand(shape)


@spells("get_dimension_size")
def _size(c: Call) -> Tensor:
    return c.writer.full([], c.x[0].shape[c.integer("dimension")], "i32")


def _padded_along(x: Tensor, filler: Tensor, dim: int, low: int, high: int, inner: int) -> Tensor:
    size = x.shape[dim]
    length = size + max(size - 1, 0) * inner + low + high
    first = max(-(low // (inner + 1)), 0)  # of the elements that are not cropped away
    kept = x.slice(dim, first, max(min(size, -((low - length) // (inner + 1))), first))
    if kept.shape[dim] == length:
        return kept
    whole, start = filler.expand(x.resized(dim, max(length, 0))), low + first * (inner + 1)
    if not kept.shape[dim]:
        return whole
    end = start + (kept.shape[dim] - 1) * (inner + 1) + 1
    return whole.map("clone").apply("slice_scatter", kept, dim, start, end, inner + 1)


def padded(
    x: Tensor, filler: Tensor, lows: Sequence[int], highs: Sequence[int], inners: Sequence[int]
) -> Tensor:
    """A negative edge crops."""
    for dim, amounts in enumerate(zip(lows, highs, inners)):
        x = _padded_along(x, filler, dim, *amounts) if any(amounts) else x
    return x


@spells("pad")
def _pad(c: Call) -> Tensor:
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    return padded(c.x[0], c.x[1], *map(c.integers, names))


@spells("dynamic_pad")
def _dynamic_pad(c: Call) -> Tensor:
    return padded(c.x[0], c.x[1], *map(c.known, (2, 3, 4)))


@spells("optimization_barrier sdy.sharding_constraint sdy.reshard")
def _unchanged(c: Call) -> list[Tensor]:
    return c.x


@spells("replica_id partition_id")
def _first_device(c: Call) -> Tensor:
    return c.writer.full([], 0, "i64").to("ui32")
