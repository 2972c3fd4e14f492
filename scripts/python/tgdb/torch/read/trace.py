"""From a capture to a graph of ATen ops, with views and in-place ops as they were written."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.fx.traceback
from torch.fx.experimental.proxy_tensor import make_fx

from ...errors import UnavailableError, headline
from .. import subclasses, triton_kernels
from ..tensors import leaves, snapshot
from .capture import Capture
from .interpreter import Subgraphs


def all_inputs(capture: Capture) -> list[Any]:
    """Fresh copies."""
    return snapshot(capture.all_inputs())


@contextlib.contextmanager
def _autocast(capture: Capture) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for device, dtype in capture.autocast.items():
            stack.enter_context(torch.autocast(device, dtype))
        yield


def _traceable(capture: Capture) -> Callable[..., Any]:
    subgraphs = Subgraphs(capture.lost, bool(capture.decompositions))
    count = len(capture.inputs)

    def function(*values: Any) -> list[Any]:
        inputs = subclasses.wrapped(capture.forms, values[:count])
        for place in capture.trainable if capture.forms else []:
            inputs[place].requires_grad_(True)
        arguments = list(inputs)
        for place in capture.overwritten:  # autograd refuses a write to a leaf
            arguments[place] = arguments[place].clone()
        with _autocast(capture):
            outputs = leaves(subgraphs.run(capture.function, *arguments))
        if not capture.gradients:
            return subclasses.flattened(outputs)
        reached = [[*outputs, *arguments][place] for place in sorted(capture.gradients)]
        trained = [inputs[place] for place in capture.differentiated or capture.trainable]
        given = subclasses.wrapped(subclasses.forms_of(capture.given_gradients()), values[count:])
        given = [*map(subclasses.as_tangent, given, reached)]
        with torch.autograd.set_multithreading_enabled(False):
            found = list(torch.autograd.grad(reached, trained, given, allow_unused=True))
        if capture.differentiated:
            found = [torch.zeros_like(x) if g is None else g for x, g in zip(trained, found)]
        return subclasses.flattened(found if capture.differentiated else [*outputs, *found])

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


def _trace(capture: Capture, is_symbolic: bool, fixed_floats: Sequence[int] = ()) -> Any:
    inputs = all_inputs(capture)
    for place in capture.trainable:
        if not (capture.forms and capture.forms[place]):
            inputs[place].requires_grad_(True)
    if is_symbolic:
        inputs = _with_symbols(capture, inputs)
    for place in fixed_floats:
        inputs[place] = capture.inputs[place].item()
    is_fixed = [not isinstance(value, (torch.Tensor, torch.SymInt)) for value in inputs]
    function = _traceable(capture)

    def with_fixed_values(*values: Any) -> Any:
        return function(*(a if fixed else b for fixed, a, b in zip(is_fixed, inputs, values)))

    tracer = make_fx(
        with_fixed_values,
        decomposition_table=triton_kernels.bodies_of_ops() | (capture.decompositions or {}),
        tracing_mode="symbolic" if is_symbolic else "real",
        _allow_non_fake_inputs=True,
        _error_on_data_dependent_ops=False,
    )
    with torch.fx.traceback.preserve_node_meta(), torch.set_grad_enabled(bool(capture.trainable)):
        return tracer(*(None if fixed else value for fixed, value in zip(is_fixed, inputs)))


def _trace_with_symbols(capture: Capture) -> Any:
    """Floats are fixed where an op needs their values, as torch.compile itself does."""
    if capture.floats:
        with contextlib.suppress(Exception):
            return _trace(capture, is_symbolic=True)
    return _trace(capture, is_symbolic=True, fixed_floats=capture.floats)


def to_aten(capture: Capture) -> Any:
    if capture.has_symbols:
        try:
            return _trace_with_symbols(capture)
        except Exception as error:
            capture.lost["the symbolic sizes"] = f"they cannot be traced ({headline(error)})"
    try:
        return _trace(capture, is_symbolic=False)
    except Exception as error:
        raise UnavailableError(f"cannot trace {capture.label}: {headline(error)}") from error
