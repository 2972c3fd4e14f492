"""Running a function of the program's without changing anything that the program can see."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch

from ...errors import UnavailableError
from ...live.fork import in_forks
from .context import current

T = TypeVar("T")


def _alone(work: Callable[[], T]) -> T:
    """In a fork, which has neither OpenMP's threads nor the other ranks."""
    torch.set_num_threads(1)
    current.skips_backends = True
    if torch.distributed.is_available():  # DistributedDataParallel's own books
        torch.distributed.Reducer._rebuild_buckets = lambda self: False  # type: ignore[method-assign,unused-ignore]
        torch.distributed._broadcast_coalesced = lambda *args: None
    return work()


def isolated(works: Sequence[Callable[[], T]], roots: Mapping[str, Any]) -> list[T]:
    """Each starts from the present state, which `roots` lead to."""
    if torch.cuda.is_initialized():
        raise UnavailableError("a copy of the process cannot use the GPU")
    return in_forks([functools.partial(_alone, work) for work in works])
