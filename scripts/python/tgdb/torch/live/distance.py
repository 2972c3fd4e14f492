"""How far two tensors are apart, as a share of the first one's typical size."""

from __future__ import annotations

from typing import Any

import torch

from ..tensors import comparable, same_bits

_PIECE, _PIECE_ON_HOST = 1 << 24, 1 << 16  # elements; the second fits in a cache


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _squares(value: torch.Tensor) -> torch.Tensor:
    return _widened(value).abs().nan_to_num_(0, 0).square_().sum()


def _squares_apart(value: torch.Tensor, others: torch.Tensor, size: Any) -> torch.Tensor:
    """No element counts for more than a few of the typical size."""
    value, others = _widened(value), _widened(others)
    is_same = (others == value) | (others.isnan() & value.isnan())
    apart = (others - value).abs().div_(size).nan_to_num_(3, 3).clamp_max_(3)
    return apart.masked_fill_(is_same, 0).square_().sum(-1)


def distances(value: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """Of each row of `others` from a flat value. It goes in pieces, to spare memory."""
    step = _PIECE_ON_HOST if value.is_cpu else _PIECE
    pieces = [*map(comparable, value.split(step))]
    rows = (comparable(piece.to(value.device)) for piece in others.split(step, -1))
    if pieces[0].is_floating_point() or value.is_complex():
        size = (torch.stack([*map(_squares, pieces)]).sum() / len(value)).sqrt().clamp_min(1e-300)
        parts = [_squares_apart(piece, row, size) for piece, row in zip(pieces, rows)]
    else:
        parts = [(row != piece).sum(-1).double() for piece, row in zip(pieces, rows)]
    return (torch.stack(parts).sum(0) / len(value)).sqrt()


def distance(value: torch.Tensor, other: torch.Tensor) -> float:
    if value.device == other.device and same_bits(value, other.reshape(value.shape)):
        return 0
    return float(distances(value.reshape(-1), other.reshape(1, -1)))
