"""Running a function of the program's in its own process, and then undoing what it did.

A fork cannot use the GPU, so a program that has one gets this instead. What cannot be undone is
refused before it happens, and that call's trace is then unchecked.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import io
import logging
import os
import queue
import random
import socket
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import torch

from ...errors import UnavailableError
from ...live.effects import is_the_programs_doing, refusing_outward_effects
from ...live.sources import is_users_class
from ..subclasses import is_wrapper, parts_of
from .context import generator_states, set_generator_states
from .modes import undos_of_modes
from .originals import restorer_of
from .state import Reached, global_names, namespaces_of, reachable

T = TypeVar("T")
Undo = Callable[[], object]

_WITH_THREADS = ("queue", "threading", "multiprocessing")
_ABSENT = object()


def _undo_of_tensor(tensor: torch.Tensor) -> Undo:
    alias, restore = tensor.detach(), restorer_of(tensor)
    version = None if tensor.is_inference() else tensor._version
    gradient, requires_grad = tensor.grad if tensor.is_leaf else None, tensor.requires_grad

    def undo() -> None:
        with torch.inference_mode(tensor.is_inference()), torch.no_grad():
            if not tensor.is_set_to(alias):
                tensor.data = alias
            restore()
        if version is not None:
            torch._C._autograd._unsafe_set_version_counter((tensor,), (version,))
        if tensor.is_leaf and (
            tensor.grad is not gradient or tensor.requires_grad != requires_grad
        ):
            tensor.requires_grad_(requires_grad).grad = gradient

    return undo


def _undo_of_mapping(mapping: Any, names: Any = None) -> Undo:
    """With `names`, the others are left alone: Dynamo keeps its code among the globals."""
    kind = collections.OrderedDict if isinstance(mapping, collections.OrderedDict) else dict
    if names is None and not kind.__len__(mapping):  # as a module's many tables of hooks are
        return functools.partial(kind.clear, mapping)
    before = [(key, kind.get(mapping, key, _ABSENT)) for key in names or list(kind.keys(mapping))]

    def undo() -> None:
        is_same = all(kind.get(mapping, key, _ABSENT) is item for key, item in before)
        if names is None and not (is_same and len(mapping) == len(before)):
            kind.clear(mapping)
        for key, item in before:
            if item is _ABSENT:
                kind.pop(mapping, key, None)
            elif kind.get(mapping, key, _ABSENT) is not item:
                kind.__setitem__(mapping, key, item)

    return undo


def _undo_of_attributes(owner: Any, names: list[str]) -> Undo:
    before = [(name, getattr(owner, name)) for name in names if hasattr(owner, name)]

    def undo() -> None:
        for name, old in before:
            if getattr(owner, name) is not old:
                setattr(owner, name, old)

    return undo


def _undo_of_class(kind: type) -> Undo:
    """Dynamo puts methods and marks of its own on a class, and those stay."""

    def plain() -> dict[str, Any]:
        return {k: x for k, x in vars(kind).items() if not hasattr(x, "__get__") and k[:2] != "__"}

    before = plain()

    def undo() -> None:
        for name in plain().keys() - before.keys():
            delattr(kind, name)
        for name, old in before.items():
            if vars(kind).get(name, _ABSENT) is not old:
                setattr(kind, name, old)

    return undo


def _refill(container: Any, items: list[Any]) -> None:
    if len(container) != len(items) or any(a is not b for a, b in zip(container, items)):
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(items)


def _has_hidden_state(value: Any) -> bool:
    """A file is refused only once it is used."""
    is_iterator = hasattr(type(value), "__next__") and not isinstance(value, io.IOBase)
    return is_iterator or type(value).__module__.startswith("numpy.random")


def _undos_of(one: Reached) -> Iterator[Undo]:
    value, kind = one.value, type(one.value)
    if is_wrapper(value):
        yield from map(_undo_of_tensor, parts_of(value).values())
        yield _undo_of_attributes(value, ["grad"] * value.is_leaf)
    elif isinstance(value, torch.Tensor):
        yield _undo_of_tensor(value)
    elif isinstance(value, types.FunctionType):
        for _, known in namespaces_of(value):
            yield _undo_of_mapping(known, global_names(value) or [""])
    elif isinstance(value, type):
        yield from [_undo_of_class(value)] if is_users_class(value) else []
    elif isinstance(value, types.CellType):
        with contextlib.suppress(ValueError):
            yield _undo_of_attributes(value, ["cell_contents"])
    elif isinstance(value, (list, set, collections.deque)):
        yield functools.partial(_refill, value, list(value))
    elif isinstance(value, dict):
        yield _undo_of_mapping(value)
    elif isinstance(value, torch.Generator):
        yield functools.partial(value.set_state, value.get_state())
    elif isinstance(value, random.Random):
        yield functools.partial(value.setstate, value.getstate())
    elif kind.__name__ == "ndarray" and value.flags.writeable:
        yield functools.partial(value.__setitem__, ..., value.copy())
    elif one.is_users and _has_hidden_state(value):
        raise UnavailableError(f"tgdb cannot rewind {one.path}")
    if isinstance(getattr(value, "__dict__", None), dict) and not isinstance(
        value, types.ModuleType
    ):
        yield from [] if isinstance(value, torch.Tensor) else [_undo_of_mapping(vars(value))]
    for base in filter(is_users_class, kind.__mro__):
        yield _undo_of_attributes(value, list(getattr(base, "__slots__", ())))


def _undos_of_generators() -> Iterator[Undo]:
    yield functools.partial(set_generator_states, generator_states())
    yield functools.partial(random.setstate, random.getstate())
    if numpy := sys.modules.get("numpy.random"):
        yield functools.partial(numpy.set_state, numpy.get_state())


@functools.lru_cache(1024)
def _may_be_shared(kind: Any) -> bool:
    return issubclass(kind, (io.IOBase, socket.socket, queue.SimpleQueue))


@functools.lru_cache(1 << 14)
def _is_shared_function(module: str, name: str) -> bool:
    if module.startswith("torch.distributed.fsdp"):  # which swaps and frees the weights' memory
        return "shard" in name
    return module.startswith(_WITH_THREADS) and name in ("put", "get", "start")


def _refuse_shared_effects(frame: Any, event: str, function: Any) -> None:
    """A profiler's hook, for the effects that raise no audit event. It runs at every call."""
    if event == "c_call":
        owner = getattr(function, "__self__", None)
        kind: Any = type(owner)
        if not _may_be_shared(kind):
            return
        if isinstance(owner, io.IOBase) and getattr(owner, "name", os.devnull) == os.devnull:
            return
    elif event != "call" or not _is_shared_function(
        str(frame.f_globals.get("__name__")), frame.f_code.co_name
    ):
        return
    if is_the_programs_doing(frame):
        raise UnavailableError("it uses an open file, another thread or another process")


@contextlib.contextmanager
def silently() -> Iterator[None]:
    level = logging.root.manager.disable
    stdin, sys.stdin = sys.stdin, io.StringIO()
    logging.disable()
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            warnings.catch_warnings(),
        ):
            yield
    finally:
        sys.stdin = stdin
        logging.disable(level)


def _without_checkpoints() -> contextlib.AbstractContextManager[Any]:
    """An activation checkpoint around the call counts the tensors that are saved inside it."""
    if not torch._C._autograd._top_saved_tensors_default_hooks(True):
        return contextlib.nullcontext()
    return torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda x: x)  # type: ignore[no-any-return,unused-ignore]


def undos_from(roots: Mapping[str, Any]) -> list[Undo]:
    """They lead back to the present state, after any number of runs."""
    empties: list[Any] = []
    distinct = {id(one.value): one for one in reachable(roots, empties)}
    return [
        lambda: [container.clear() for container in empties if container],
        *(undo for one in distinct.values() for undo in _undos_of(one)),
        *_undos_of_generators(),
        *undos_of_modes(),
    ]


def undo_all(undos: list[Undo]) -> None:
    failures = []
    for undo in reversed(undos):
        try:
            undo()
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]


def rolled_back(work: Callable[[], T], undos: list[Undo], is_watched: bool) -> T:
    """Watching is slow, and is for the first of several runs that have the same effects."""
    with contextlib.ExitStack() as stack:
        stack.callback(undo_all, undos)
        stack.enter_context(silently())
        stack.enter_context(_without_checkpoints())
        stack.enter_context(refusing_outward_effects())
        if is_watched:
            profiler = sys.getprofile()  # cProfile's is no function, and puts itself back
            stack.callback(getattr(profiler, "enable", lambda: sys.setprofile(profiler)))
            sys.setprofile(_refuse_shared_effects)
        return work()
