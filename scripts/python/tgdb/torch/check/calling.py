"""Calls either side forward and backward, and names what comes out."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from ..tensors import as_tensor, leaves
from .subject import Function, Subject

Results = dict[str, Any]  # by their names in words: a tensor, or None
GradientFor = Callable[[int, torch.Tensor], torch.Tensor]
_READS_DATA = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


@dataclasses.dataclass
class Plan:
    """What the reference has shown a call to consist of."""

    trained: list[int]  # the inputs that get gradients
    parameters: list[str]  # the same of a module
    written: list[int] = dataclasses.field(default_factory=list)  # inputs
    differentiable: list[int] | None = None  # results; None until the reference has run


def _named_results(returned: Any) -> Results:
    results = [x if x is None else as_tensor(x) for x in pytree.tree_leaves(returned)]
    if len(results) == 1:
        return {"the result": results[0]}
    return {f"result {place}": x for place, x in enumerate(results)}


def call(
    subject: Subject, function: Function, inputs: Sequence[Any], plan: Plan, gradient: GradientFor
) -> Results:
    """The inputs are this call's own, so it may write to them."""
    given = list(inputs)
    trained = {subject.names[k]: inputs[k].requires_grad_() for k in plan.trained}
    trained |= {name: function.get_parameter(name) for name in plan.parameters}  # type: ignore[attr-defined]
    with torch.set_grad_enabled(bool(trained)):
        for place in plan.trained:
            given[place] = _Writable.apply(inputs[place])
        results = _named_results(subject.call(function, given))
    returned = list(results.values())
    if plan.differentiable is None:
        plan.differentiable = [k for k, x in enumerate(returned) if _has_history(x)]
    results = {name: x if x is None else x.detach().clone() for name, x in results.items()}
    for place in plan.written:
        results[f"{subject.names[place]} after the call"] = given[place].detach().clone()
    reached = [k for k in plan.differentiable if trained and k < len(returned)]
    found: Sequence[Any] = [None] * len(trained)
    if reached and all(_has_history(returned[k]) for k in reached):
        outputs, sources = [returned[k] for k in reached], list(trained.values())
        arriving = [gradient(k, returned[k]) for k in reached]
        with torch.autograd.set_multithreading_enabled(False):
            found = torch.autograd.grad(outputs, sources, arriving, allow_unused=True)
        found = [torch.zeros_like(x) if g is None else g for x, g in zip(sources, found)]
    if reached:
        results |= {f"the gradient of {name}": g for name, g in zip(trained, found)}
    return results


def _has_history(x: Any) -> bool:
    return x is not None and x.requires_grad


class _Writable(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    """The same memory as a tensor that is no leaf, since autograd refuses a write to one."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor) -> torch.Tensor:
        return x.detach()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return gradient


class Watching(TorchDispatchMode):  # type: ignore[misc,unused-ignore]
    """Counts the reference's work, and tries on the host whatever could fail an assertion on a GPU.

    After such a failure the GPU would be of no more use to this process.
    """

    def __init__(self, is_cautious: bool) -> None:
        super().__init__()
        self.is_cautious, self.elements, self.ops = is_cautious, 0, 0
        self.course: list[Any] | None = []  # all that a trace depends on; None if that is data

    def _try_on_host(self, op: Any, args: Any) -> None:
        tensors = [x for x in leaves(args) if torch.is_tensor(x)]
        has_indices = any(x.dtype in (torch.int32, torch.int64) for x in tensors)
        is_risky = has_indices or op._opname in ("binary_cross_entropy", "_assert_async")
        if is_risky and any(x.is_cuda for x in tensors):
            positional, keywords = pytree.tree_map_only(torch.Tensor, torch.Tensor.cpu, args)
            try:
                op(*positional, **keywords)
            except NotImplementedError:
                return

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if self.is_cautious:
            self._try_on_host(op, (args, kwargs or {}))
        result = op(*args, **(kwargs or {}))
        if op is torch.ops.aten.lift_fresh.default or _READS_DATA & set(op.tags):
            self.course = None
        elif self.course is not None:
            given = leaves([args, kwargs])
            self.course += [op, *((x.dtype, x.shape) if torch.is_tensor(x) else x for x in given)]
        if not op.is_view:
            self.ops += 1
            self.elements += sum(x.numel() for x in leaves(result) if torch.is_tensor(x))
        return result
