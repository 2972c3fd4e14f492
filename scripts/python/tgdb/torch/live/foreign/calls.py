"""What other people's kernels really get and give, while the compiled code runs."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

from ...tensors import leaves, same_bits, storage_key
from ..buffers import Buffer, copied
from ..context import current, generator_states, having
from . import collectives, declarations
from .interception import intercept, ops_in

if TYPE_CHECKING:
    from ..launches import Launches


@dataclasses.dataclass(eq=False)
class KernelCall:
    kind: Any  # equal for all the calls that a node of the graph may have become
    form: Any  # the rest of what the kernel can see, but for the numbers in its tensors
    operands: list[Buffer]  # as it got them, each with the kernel that had written it
    states: list[torch.Tensor]  # of the generators, before it
    written: dict[int, Buffer] = dataclasses.field(default_factory=dict)  # by operand
    results: list[Buffer] = dataclasses.field(default_factory=list)
    awaited: dict[Any, tuple[str, torch.Tensor]] = dataclasses.field(default_factory=dict)
    has_passed: bool = False  # in the forward pass, and now the backward pass is judged


def tensors_in(arguments: Any) -> list[torch.Tensor]:
    return [x for x in leaves(arguments) if isinstance(x, torch.Tensor)]


def _settings_in(arguments: Any) -> str:
    return repr([getattr(x, "group_name", x) for x in leaves(arguments) if not torch.is_tensor(x)])


def kind_of(op: Any, arguments: Any) -> Any:
    """`op` is the name of a Triton kernel, or an op. Inductor runs collectives in place."""
    types = [(x.dtype, x.numel()) for x in tensors_in(arguments)]
    if collectives.is_collective(op):
        return re.sub(r"_(out)?$", "", op._opname), _settings_in(arguments), *types
    return op, *types


def form_of(op: Any, arguments: Any) -> Any:
    """None where the kernel is compiled anew, and so is not the one that eager calls."""
    layouts = [(x.shape, x.stride()) for x in tensors_in(arguments)]
    return None if isinstance(op, str) else (layouts, _settings_in(arguments))


def _begin(launches: Launches, op: Any, arguments: Any) -> KernelCall:
    operands = [copied(launches.last_writer(x), x) for x in tensors_in(arguments)]
    return KernelCall(kind_of(op, arguments), form_of(op, arguments), operands, generator_states())


def _note_writes(call: KernelCall, kernel: str, arguments: Any) -> None:
    for place, (now, before) in enumerate(zip(tensors_in(arguments), call.operands)):
        if not same_bits(now, before.tensor):
            call.written[place] = copied(kernel, now)


def _note_wait(launches: Launches, tensors: Sequence[torch.Tensor]) -> None:
    for call in launches.foreign:
        if call.awaited.keys() & set(map(storage_key, tensors)):
            call.results, call.awaited = [copied(*result) for result in call.awaited.values()], {}


def _is_real(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_nested)


def _noted_op(
    op: Any, run: Callable[[], Any], args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    launches: Launches | None = current.launches
    if not launches or current.is_in_kernel or not all(map(_is_real, tensors_in([args, keywords]))):
        return run()
    if collectives.is_wait(op):
        result = run()
        _note_wait(launches, tensors_in(args))
        return result
    is_collective, kernel = collectives.is_collective(op), f"torch.ops.{op}"
    arguments = [args, {k: x for k, x in keywords.items() if not (is_collective and k == "out")}]
    call = _begin(launches, op, arguments)
    with having(is_in_kernel=True):
        result = run()
    launches.foreign.append(call)
    if op.namespace == collectives.FUNCTIONAL:
        results = enumerate(tensors_in(result))
        call.awaited = {storage_key(x) or place: (kernel, x) for place, x in results}
        return result
    _note_writes(call, kernel, arguments)
    call.results = [copied(kernel, x) for x in tensors_in(result)]
    if not is_collective:
        declarations.check(launches.site, op, args, keywords, result, [*call.written])
    return result


@functools.cache
def _watching(namespace: str, op: Any) -> Any:
    return intercept(namespace, [op] if op else ops_in(namespace), _noted_op)


def watch(op: Any) -> None:
    """From now on. A compiler may put one collective in the place of another."""
    _watching(op.namespace, None if op.namespace == collectives.FUNCTIONAL else op)


@contextlib.contextmanager
def noting_launch(launches: Launches, kernel: str, arguments: Sequence[Any]) -> Iterator[None]:
    """Of a hand-written Triton kernel, by the name that Inductor has given it."""
    if getattr(torch._inductor.config, "epilogue_fusion_user_defined_triton_kernel", False):
        yield  # it may then do more than was written
        return
    call = _begin(launches, re.sub(r"_\d+$", "", kernel), arguments)
    yield
    _note_writes(call, kernel, arguments)
    launches.foreign.append(call)


def triton_launch(original: Callable[..., Any], kernel: Any, *args: Any, **keywords: Any) -> Any:
    if not (current.launches and kernel.custom_kernel) or keywords.get("benchmark_run"):
        return original(kernel, *args, **keywords)
    arguments = [getattr(x, "base", x) for x in args]  # a descriptor stands for its tensor
    with noting_launch(current.launches, kernel.inductor_meta["kernel_name"], arguments):
        return original(kernel, *args, **keywords)
