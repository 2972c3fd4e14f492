"""Running a function of the program's without changing anything that the program can see."""

from __future__ import annotations

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from unittest import mock

import torch

from ...live.fork import in_forks
from ..tensors import reduced
from .context import current
from .foreign import collectives
from .rollback import rolled_back, undos_from

T = TypeVar("T")


def can_fork() -> bool:
    """Dynamo uses CUDA wherever there is a GPU, and a fork cannot."""
    return not torch.cuda.is_available()


def _without_other_ranks() -> contextlib.ExitStack:
    """DistributedDataParallel keeps books with them around each forward pass."""
    stack = contextlib.ExitStack()
    if collectives.is_distributed():
        stack.enter_context(collectives.standing_in())
        for name in ("_rebuild_buckets", "prepare_for_forward", "prepare_for_backward"):
            stack.enter_context(mock.patch.object(torch.distributed.Reducer, name, _do_nothing))
        stack.enter_context(
            mock.patch.object(torch.distributed, "_broadcast_coalesced", _do_nothing)
        )
    return stack


def _do_nothing(*_: Any) -> None:
    pass


def _in_a_fork(work: Callable[[], T]) -> T:
    torch.set_num_threads(1)  # OpenMP's threads are gone
    current.skips_backends = True
    return work()


def _in_turn(works: Sequence[Callable[[], T]], roots: Mapping[str, Any]) -> list[T]:
    undos = undos_from(roots)
    return [rolled_back(work, undos, is_watched=work is works[0]) for work in works]


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """The many small objects made here would set off searches of the program's whole heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def isolated(works: Sequence[Callable[[], T]], roots: Mapping[str, Any], forks: bool) -> list[T]:
    """Each starts from the present state, which `roots` lead to."""
    with _without_other_ranks(), _without_collections():
        if forks:
            return in_forks(
                [functools.partial(_in_a_fork, work) for work in works], {torch.Tensor: reduced}
            )
        return _in_turn(works, roots)
