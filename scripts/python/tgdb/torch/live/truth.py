"""The graph that a call is held against: its trace to ATen ops, and eager's runs of that."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any
from unittest import mock

import torch
from torch.fx.experimental import proxy_tensor

from ..read.capture import Capture
from ..read.writer import traced
from ..regions.constructs import Construct, all_nodes
from ..tensors import is_held, storage_key
from .draws import Draws, drawn, is_random
from .foreign import calls
from .foreign.collectives import is_wait
from .foreign.eager import Kernels, is_foreign
from .foreign.rehearsal import rehearsing
from .runs import Place, Runs, computed_by

if TYPE_CHECKING:
    from .listing import Listing
    from .matching import Plan


@dataclasses.dataclass
class _Example:
    """All that tgdb reads of a node's example value, where that has no symbols."""

    dtype: torch.dtype
    device: torch.device
    is_cuda: bool


def with_plain_examples() -> contextlib.AbstractContextManager[Any]:
    """make_fx would spend most of its time on a fake tensor for each real one."""
    original, thread = proxy_tensor.extract_val, threading.get_ident()

    def example(value: Any, *args: Any, **keywords: Any) -> Any:
        if isinstance(value, _Example):
            return value
        if type(value) is not torch.Tensor or threading.get_ident() != thread:
            return original(value, *args, **keywords)
        with torch._C.DisableTorchFunction():
            return _Example(value.dtype, value.device, value.is_cuda)

    return mock.patch.object(proxy_tensor, "extract_val", example)


def _opts_out_of_autocast(function: Any) -> bool:
    """Does it compute something with a gradient in a block that switches autocast off?"""
    blocks: list[bool] = []
    for node in function.graph.nodes if isinstance(function, torch.fx.GraphModule) else []:
        example = node.meta.get("example_value")
        if node.target is torch.amp.autocast_mode._enter_autocast:
            blocks.append(node.args[2:3] == (False,))
        elif node.target is torch.amp.autocast_mode._exit_autocast:
            del blocks[-1:]
        elif blocks[-1:] == [True] and getattr(example, "requires_grad", False):
            return True
    return False


def trace_of(capture: Capture) -> Any:
    """By default, torch.compile runs a backward pass under the autocast of its forward pass.

    That is no excuse where the program has asked for full precision.
    """
    lasts = torch._functorch.config.backward_pass_autocast == "same_as_forward"
    lasts = lasts and not _opts_out_of_autocast(capture.function)
    with contextlib.ExitStack() as stack:
        for device, dtype in capture.autocast.items() if lasts and capture.gradients else []:
            stack.enter_context(torch.autocast(device, dtype))
        stack.enter_context(with_plain_examples())
        stack.enter_context(rehearsing())
        return traced(capture)


class Trace:
    """A graph of ATen ops, and what is known of it for all the calls that it fits."""

    def __init__(self, module: Any) -> None:
        nodes = list(module.graph.nodes)
        self.module = module
        self.foreign = {node for node in nodes if is_foreign(node)}
        # The reference cannot compute these, so eager's results on the real operands are inputs.
        self.given = self.foreign | {node for node in nodes if is_random(node)}
        self.is_random = any(map(is_random, self.given - self.foreign))
        self.is_on_gpu = any(getattr(node.meta.get("val"), "is_cuda", False) for node in nodes)
        self.has_convolution = any(
            "convolution" in str(x) for x in {x.target for x in all_nodes(module)}
        )
        self.listings: dict[Any, Listing] = {}
        self.last_listing: Listing | None = None  # for a recording, of which only names are read
        self.plans: dict[Any, Plan] = {}
        for op in {node.target for node in self.foreign}:
            if isinstance(op, torch._ops.OpOverload):
                calls.watch(op)


@dataclasses.dataclass
class Truth:
    """A trace, and one call of it."""

    trace: Trace
    capture: Capture
    seeds: list[torch.Tensor] = dataclasses.field(default_factory=list)
    states: list[list[torch.Tensor]] = dataclasses.field(default_factory=list)
    foreign: list[calls.KernelCall] | None = None  # until the compiled code has run

    @property
    def module(self) -> Any:
        return self.trace.module

    def inputs(self) -> list[Any]:
        """Those of the trace, uncopied."""
        return self.capture.all_inputs()


class Replay(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Runs the trace on the call's random numbers, and goes on from the `forced` values."""

    def prepare(
        self, truth: Truth, forced: Mapping[Place, torch.Tensor], is_judged: bool = False
    ) -> None:
        self.kernels = Kernels(truth.module.graph, truth.foreign, is_judged)
        self.extra_traceback = False
        self.truth, self.forced = truth, forced
        self.held = {storage_key(x) for x in truth.capture.inputs if is_held(x)}
        self.draws = Draws(truth.module.graph, truth.seeds, truth.states)
        self.on_result: Callable[[Place, torch.Tensor], None] = lambda place, tensor: None
        self.runs = Runs(self._show)

    def _show(self, place: Place, tensor: torch.Tensor) -> None:
        self.on_result(place, tensor)
        if place in self.forced and storage_key(tensor) not in self.held:
            tensor.copy_(self.forced[place].reshape(tensor.shape))

    def run(self, *inputs: Any) -> Any:
        with rehearsing() if self.truth.trace.foreign else contextlib.nullcontext():
            return super().run(*inputs)

    def _evaluate(self, node: Any) -> Any:
        run = super().run_node
        if node in self.truth.trace.foreign and not is_wait(node.target):
            return self.kernels.run(node, self.env)
        if isinstance(node.target, Construct):
            return self.runs.through(node, self.fetch_args_kwargs_from_env(node)[1])
        if node.target is drawn:
            return self.draws.from_seed(*self.fetch_args_kwargs_from_env(node)[0])
        if node in self.truth.trace.given and is_random(node):
            return self.draws.from_generators(node.target, lambda: run(node))
        return run(node)

    def run_node(self, node: Any) -> Any:
        value = self._evaluate(node)
        made = computed_by(node, value)
        if outcome := self.kernels.outcomes.get(node):
            made += [product.tensor for product in outcome.products if product.operand]
        for index, tensor in enumerate(made):
            if isinstance(tensor, torch.Tensor):
                self._show((node, index), tensor)
        return value
