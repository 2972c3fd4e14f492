"""Running a function of the program's without changing anything that the program can see."""

from __future__ import annotations

import contextlib
import ctypes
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

_OMP_PAUSE_SOFT = 1


def can_fork() -> bool:
    """Dynamo uses CUDA wherever there is a GPU, and a fork cannot."""
    return not torch.cuda.is_available()


def end_worker_threads() -> None:
    """Before a fork, which would wait for ever for OpenMP's threads. New ones start on demand.

    A fork must not make do with one thread. Dynamo guards on their number, so it would compile
    anew, and never run the cached code that the program runs. Inductor's kernels depend on it too.
    """
    if torch.backends.openmp.is_available():
        ctypes.CDLL(torch._C.__file__).omp_pause_resource_all(_OMP_PAUSE_SOFT)


def start_worker_threads() -> None:
    """In a fork. OpenMP's new threads would otherwise race to renew PyTorch's other pool."""
    torch.set_num_threads(torch.get_num_threads())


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
    start_worker_threads()
    current.skips_backends = True
    return work()


def _forked(works: Sequence[Callable[[], T]]) -> list[T]:
    """OpenMP's idle threads spin, so forks that have them are far quicker one after another."""
    end_worker_threads()
    jobs = [functools.partial(_in_a_fork, work) for work in works]
    batches = [jobs] if torch.get_num_threads() == 1 else [[job] for job in jobs]
    return [result for batch in batches for result in in_forks(batch, {torch.Tensor: reduced})]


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
        return _forked(works) if forks else _in_turn(works, roots)
