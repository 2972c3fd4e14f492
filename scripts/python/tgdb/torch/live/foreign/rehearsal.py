"""tgdb's own runs of a graph, of which its ops must keep no memory and tell no other rank."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator

import torch

from ....errors import UnavailableError
from ....live.sources import is_users_file
from ..rollback import silently, undo_all, undos_from
from . import collectives


def _users_kernels() -> list[object]:
    definitions = list(torch._library.custom_ops.OPDEFS.values())
    functions = [inspect.unwrap(op._init_fn) for op in definitions]
    return [x for x in functions if inspect.isfunction(x) and is_users_file(x.__code__.co_filename)]


@contextlib.contextmanager
def rehearsing() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(collectives.standing_in())
        if kernels := _users_kernels():
            stack.enter_context(silently())
            with contextlib.suppress(UnavailableError):  # Dynamo's check reports such state
                stack.callback(undo_all, undos_from({"ops": kernels}))
        yield
