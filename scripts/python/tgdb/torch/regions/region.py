"""The functions that control flow and flex attention are given, as graphs of ATen ops.

They are traced on fake tensors, since a branch that is not taken may be unsafe to run.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._guards import detect_fake_mode
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv, free_unbacked_symbols
from torch.utils._python_dispatch import _disable_current_modes

from ..tensors import leaves

Function = Callable[..., Sequence[Any]]


@dataclasses.dataclass
class Like:
    """A parameter that is a tensor."""

    shape: Sequence[Any]
    strides: Sequence[Any]
    dtype: torch.dtype
    device: torch.device


def like(value: Any, dropped_dims: int = 0) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    sizes, strides = value.shape[dropped_dims:], value.stride()[dropped_dims:]
    return Like(sizes, strides, value.dtype, value.device)


def unknown_like(number: Any, environment: Any) -> Any:
    """A symbol for any number of its kind."""
    if isinstance(number, (bool, torch.SymBool)):
        return environment.create_unbacked_symbool()
    is_float = isinstance(number, (float, torch.SymFloat))
    return (
        environment.create_unbacked_symfloat if is_float else environment.create_unbacked_symint
    )()


@contextlib.contextmanager
def _faking() -> Iterator[Any]:
    mode = detect_fake_mode() or FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
    with _disable_current_modes(), mode, mode.shape_env.ignore_fresh_unbacked_symbols():
        yield mode.shape_env


@dataclasses.dataclass(eq=False)
class Region:
    name: str
    function: Function  # as the program has it, for gradients
    module: Any  # or None, with the reason
    failure: str = ""

    @staticmethod
    def traced(
        name: str, function: Function, parameters: Sequence[Any], carried: int = 0
    ) -> Region:
        """A number among the first `carried` parameters may have any value."""

        def example(place: int, own: Any) -> Any:
            if isinstance(own, Like):
                return torch.empty_strided(
                    own.shape, own.strides, dtype=own.dtype, device=own.device
                )
            return unknown_like(own, environment) if place < carried else own

        with _faking() as environment, torch.fx.traceback.preserve_node_meta():
            examples = [example(*pair) for pair in enumerate(parameters)]
            module = make_fx(lambda *values: list(function(*values)))(*examples)
        return Region(name, function, module)

    def outputs(self) -> list[Any]:
        """Their examples."""
        given = leaves(self.module.graph.output_node().args[0])
        return [x.meta["val"] if isinstance(x, torch.fx.Node) else x for x in given]

    def finds_sizes(self) -> bool:
        return any(
            not torch.is_tensor(x) or free_unbacked_symbols(x)
            for x in self.outputs()
            if x is not None
        )


def _present(size: Any, otherwise: Any) -> Any:
    hint = size.node.hint if hasattr(size, "node") else size
    return otherwise if hint is None else hint


def with_present_sizes(example: Any) -> Any:
    """A number, or a tensor without data. What only data can tell gets a stand-in."""
    if isinstance(example, torch.Tensor):
        sizes = [_present(size, 1) for size in example.shape]
        strides = [_present(stride, None) for stride in example.stride()]
        with _disable_current_modes():
            if None in strides:
                return torch.empty(sizes, dtype=example.dtype, device="meta")
            return torch.empty_strided(sizes, strides, dtype=example.dtype, device="meta")
    zeros = {torch.SymBool: False, torch.SymInt: 0, torch.SymFloat: 0.0}
    return _present(example, zeros.get(type(example)))
