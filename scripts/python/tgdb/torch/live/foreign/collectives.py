"""Collectives. Only the program may run one, since every rank must then do the same."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...tensors import leaves
from .interception import intercept, ops_in

FUNCTIONAL = "_c10d_functional"  # the namespace of those that graphs hold


def is_collective(op: Any) -> bool:
    namespace = getattr(op, "namespace", "")
    return "c10d" in namespace or namespace == "_dtensor"


def is_wait(op: Any) -> bool:
    """It gives back its operand, which is whole from then on."""
    return is_collective(op) and op._opname.startswith(("wait_tensor", "_wrap_tensor"))


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _fill(outputs: list[torch.Tensor], inputs: list[torch.Tensor]) -> None:
    for place, output in enumerate(outputs):
        given = inputs[place % len(inputs)].reshape(-1) if inputs else output.new_zeros(0)
        given = given if len(given) else output.new_zeros(1)
        repeats = -(-output.numel() // len(given))
        output.copy_(given.repeat(repeats)[: output.numel()].view(output.shape))


def _alone(
    thread: int, op: Any, run: Callable[[], Any], args: tuple[Any, ...], _: dict[str, Any]
) -> Any:
    """What it gives depends on its operands, so a collective that is lost or moved still shows."""
    if threading.get_ident() != thread:
        return run()
    named = {argument.name: x for argument, x in zip(op._schema.arguments, args)}
    outputs, inputs = (
        leaves([x for name, x in named.items() if name.startswith(side) and "sizes" not in name])
        for side in ("output", "input")
    )
    with torch.no_grad():
        _fill(outputs, inputs)
        for tensor in named.get("tensors", []) if "reduce" in op.name() else []:
            tensor.add_(tensor)
    work = torch._C._distributed_c10d.FakeWork().boxed()  # type: ignore[attr-defined,unused-ignore]
    return [None, work, (args[0], work)][len(op._schema.returns)]


@contextlib.contextmanager
def standing_in() -> Iterator[None]:
    """In this thread, a collective makes up its result, and talks to nobody."""
    with contextlib.ExitStack() as stack:
        if is_distributed():
            handler = functools.partial(_alone, threading.get_ident())
            stack.callback(intercept("c10d", ops_in("c10d"), handler)._destroy)
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        yield
