"""From a capture to a graph of ATen ops, with views and in-place ops as they were written."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.fx.traceback
from torch.fx.experimental.proxy_tensor import make_fx

from .capture import Capture
from .errors import UnavailableError, headline
from .tensors import leaves, snapshot


def all_inputs(capture: Capture) -> list[Any]:
    """Fresh copies of the inputs, and after them of the outputs' gradients."""
    return snapshot([*capture.inputs, *(capture.gradients[k] for k in sorted(capture.gradients))])


@contextlib.contextmanager
def _autocast(capture: Capture) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for device, dtype in capture.autocast.items():
            stack.enter_context(torch.autocast(device, dtype))
        yield


def _traceable(capture: Capture) -> Callable[..., Any]:
    is_graph = isinstance(capture.function, torch.fx.GraphModule)
    # The interpreter hands each node's file and line on to the ops that it becomes.
    forward = torch.fx.Interpreter(capture.function).run if is_graph else capture.function
    count = len(capture.inputs)

    def function(*values: Any) -> list[Any]:
        with _autocast(capture):
            outputs = leaves(forward(*values[:count]))
        if not capture.gradients:
            return outputs
        reached = [outputs[place] for place in sorted(capture.gradients)]
        trained = [values[place] for place in capture.trainable]
        return [*outputs, *torch.autograd.grad(reached, trained, values[count:], allow_unused=True)]

    return function


def _with_symbols(capture: Capture, inputs: list[Any]) -> list[Any]:
    """Fake inputs, in which the dynamic sizes that are equal share a symbol."""
    from torch._dynamo.source import ConstantSource
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental import symbolic_shapes as shapes

    environment = shapes.ShapeEnv()
    mode = FakeTensorMode(shape_env=environment, allow_non_fake_inputs=True)
    duck, static = shapes.DimDynamic.DUCK, shapes.DimDynamic.STATIC
    symbolic = {
        value.shape[dim]
        for value, dims in zip(inputs, capture.dynamic)
        for dim in dims
        if isinstance(value, torch.Tensor)
    }

    def fake(place: int, value: Any) -> Any:
        source = ConstantSource(f"input{place}")
        if place < len(capture.dynamic):
            dims = capture.dynamic[place]
        else:
            dims = {dim for dim, size in enumerate(value.shape) if size in symbolic}
        if isinstance(value, torch.Tensor):
            sizes = [duck if dim in dims else static for dim in range(value.dim())]
            context = shapes.StatelessSymbolicContext(dynamic_sizes=sizes)
            return mode.from_tensor(value, source=source, symbolic_context=context)
        if dims and type(value) is int:
            is_size = value >= 2
            kind = duck if is_size else shapes.DimDynamic.DYNAMIC
            create = environment.create_symbol if is_size else environment.create_unspecified_symbol
            return environment.create_symintnode(
                create(value, source, kind), hint=value, source=source
            )
        return value

    return [fake(place, value) for place, value in enumerate(inputs)]


def _trace(capture: Capture, is_symbolic: bool) -> Any:
    inputs = all_inputs(capture)
    for place in capture.trainable:
        inputs[place].requires_grad_(True)
    if is_symbolic:
        inputs = _with_symbols(capture, inputs)
    is_fixed = [not isinstance(value, (torch.Tensor, torch.SymInt)) for value in inputs]
    function = _traceable(capture)

    def with_fixed_values(*values: Any) -> Any:
        return function(*(a if fixed else b for fixed, a, b in zip(is_fixed, inputs, values)))

    tracer = make_fx(
        with_fixed_values,
        tracing_mode="symbolic" if is_symbolic else "real",
        _allow_non_fake_inputs=True,
        _error_on_data_dependent_ops=False,
    )
    with torch.fx.traceback.preserve_node_meta(), torch.set_grad_enabled(bool(capture.gradients)):
        return tracer(*(None if fixed else value for fixed, value in zip(is_fixed, inputs)))


def to_aten(capture: Capture, notes: list[str]) -> Any:
    if capture.has_symbols:
        try:
            return _trace(capture, is_symbolic=True)
        except Exception as error:
            notes.append(f"sizes and scalars are fixed at their present values ({headline(error)})")
    try:
        return _trace(capture, is_symbolic=False)
    except Exception as error:
        raise UnavailableError(f"cannot trace {capture.label}: {headline(error)}") from error
