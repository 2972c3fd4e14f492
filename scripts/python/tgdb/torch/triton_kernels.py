"""Hand-written Triton kernels, as they stand in a trace."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode


def is_launch(node: Any) -> bool:
    """Such a node has no result, and may write to any of its tensors."""
    is_special = isinstance(node.target, torch._ops.HigherOrderOperator)
    return is_special and node.target.name() == "triton_kernel_wrapper_mutation"


def _kernel_of(launch: Any) -> Any:
    from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

    return kernel_side_table.get_kernel(launch.kwargs["kernel_idx"])


def name_of(launch: Any) -> str:
    kernel = _kernel_of(launch)
    while hasattr(kernel, "fn"):  # an autotuner holds a kernel, and that a function
        kernel = kernel.fn
    return str(kernel.__name__)


def arguments_of(launch: Any) -> list[Any]:
    """Those that are not constants, in the order of the kernel's parameters."""
    given = launch.kwargs["kwargs"]
    return [given[name] for name in _kernel_of(launch).arg_names if name in given]


def bodies_of_ops() -> dict[Any, Any]:
    """What each `triton_op` does. A compiler sees that in the op's place, and so must a trace."""
    bodies = {}
    for name in torch._library.triton.triton_ops_to_kernels:
        if op := torch._library.custom_ops.OPDEFS.get(name):
            bodies[op._opoverload] = op._abstract_fn
    return bodies


@contextlib.contextmanager
def showing_launches() -> Iterator[None]:
    """Without Dynamo, a launch passes a tracer by."""
    if not (jit := sys.modules.get("triton.runtime.jit")):
        yield
        return
    original = jit.KernelInterface.__getitem__

    def launcher(kernel: Any, grid: Any) -> Any:
        return (
            torch.library.wrap_triton(kernel)[grid] if get_proxy_mode() else original(kernel, grid)
        )

    with mock.patch.object(jit.KernelInterface, "__getitem__", launcher):
        yield
