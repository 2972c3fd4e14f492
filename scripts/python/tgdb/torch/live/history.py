"""What has happened around a graph's call, for a replay. core/step/replay.c reads this."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from typing import Any

import torch

from ...live.link import Header
from ..tensors import storage_key


def shapes_of(inputs: Sequence[Any]) -> list[Sequence[int]]:
    return [tuple(x.shape) if torch.is_tensor(x) else () for x in inputs]


def versions_of(inputs: Sequence[Any]) -> dict[int, Any]:
    """By id: a reference would keep the program's tensors alive, and a weak one forbids swaps."""
    tensors = [x for x in inputs if torch.is_tensor(x) and not x.is_inference()]
    return {id(x): (storage_key(x), x._version) for x in tensors}


def _has_changed(versions: dict[int, Any]) -> bool:
    alive = [x for x in gc.get_objects() if id(x) in versions and issubclass(type(x), torch.Tensor)]
    now = versions_of(alive)
    return any(
        memory == versions[k][0] and count != versions[k][1] for k, (memory, count) in now.items()
    )


def describe(
    first_shapes: list[Sequence[int]] | None, inputs: Sequence[Any], versions: dict[int, Any]
) -> Header:
    """`first_shapes` are those of the graph's first call, unless this is it.

    `versions` are those of the inputs after the forward pass, if a backward pass has followed.
    """
    pairs = [
        pair for old, new in zip(first_shapes or [], shapes_of(inputs)) for pair in zip(old, new)
    ]
    return {
        "has_earlier_call": first_shapes is not None,
        # Equal sizes share a symbol in a saved graph, so each goes by its present value.
        "earlier_sizes": {str(new): old for old, new in pairs if old != new},
        "overwrites": _has_changed(versions),
    }
