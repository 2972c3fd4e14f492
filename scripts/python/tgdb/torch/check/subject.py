"""A kernel, its reference and the user's own inputs; and the way to call either side."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from ...errors import InputError

Function = Callable[..., Any]
# From "kernel" or "reference", and the settings: lines of a test that define that name.
Setup = Callable[[str, Sequence[Any]], list[str]]


@dataclasses.dataclass
class Pair:
    kernel: Function
    reference: Function

    def parameters(self) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
        """The kernel's and the reference's, if two modules hold nothing but the same tensors."""
        if not all(isinstance(side, torch.nn.Module) for side in (self.kernel, self.reference)):
            return {}
        kernel: Any = self.kernel
        reference: Any = self.reference
        own, theirs = kernel.state_dict(), reference.state_dict()
        loose = (x for part in kernel.modules() for x in pytree.tree_leaves(_attributes(part)))
        if (
            own.keys() != theirs.keys()
            or len([*kernel.buffers()]) != len([*reference.buffers()])
            or any(map(torch.is_tensor, loose))
        ):
            return {}
        pairs = {name: (kernel.get_parameter(name), x) for name, x in reference.named_parameters()}
        return pairs if all(_are_equal(*pair) for pair in pairs.values()) else {}

    @contextlib.contextmanager
    def with_moved_parameters(self) -> Iterator[None]:
        """A norm starts with ones and zeros, which hide a kernel that ignores them."""
        tensors = [x for pair in self.parameters().values() for x in pair if x.is_floating_point()]
        before = [x.detach().clone() for x in tensors]
        with torch.no_grad():
            for x in tensors:
                x += torch.rand(x.shape, generator=torch.Generator().manual_seed(0)).to(x) / 2
        try:
            yield
        finally:
            with torch.no_grad():
                for x, old in zip(tensors, before):
                    x.copy_(old)


def _attributes(module: torch.nn.Module) -> list[Any]:
    return [x for name, x in vars(module).items() if name not in ("_parameters", "_buffers")]


def _are_equal(a: torch.Tensor, b: torch.Tensor) -> bool:
    return (a.dtype, a.device) == (b.dtype, b.device) and torch.equal(a, b)


@contextlib.contextmanager
def keeping_buffers(function: Function) -> Iterator[None]:
    """Each call of a batch norm would otherwise start from other statistics."""
    buffers = [*function.buffers()] if isinstance(function, torch.nn.Module) else []
    before = [x.clone() for x in buffers]
    try:
        yield
    finally:
        for x, old in zip(buffers, before):
            x.data.copy_(old)


def name_of(function: Function) -> str:
    function = getattr(function, "func", function)
    name = getattr(getattr(function, "__self__", function), "__name__", type(function).__name__)
    return "the kernel" if name == "<lambda>" else str(name)


def _argument_names(function: Function, count: int) -> list[str]:
    names = []
    with contextlib.suppress(TypeError, ValueError):
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
        names = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD]
    return [*names, *(f"input{k}" for k in range(len(names), count))][:count]


@dataclasses.dataclass
class Subject:
    """Inputs are known by their places among the leaves of the arguments."""

    make: Callable[..., Pair]  # from the settings
    settings: list[Any]  # the arguments of two modules' constructors
    leaves: list[Any]
    names: list[str]
    structure: Any  # of the arguments by name
    positional: int  # how many of those are passed by position
    setup: Setup
    pairs: dict[str, Pair] = dataclasses.field(default_factory=dict)

    def pair(self, settings: Sequence[Any]) -> Pair:
        """Only the user's own pair and the latest other one are kept."""
        key, own = repr(settings), repr(self.settings)
        if key not in self.pairs:
            self.pairs = {k: x for k, x in self.pairs.items() if k == own}
            self.pairs[key] = self.make(*settings)
        return self.pairs[key]

    def arguments(self, leaves: Sequence[Any]) -> dict[str, Any]:
        return dict(pytree.tree_unflatten(leaves, self.structure))

    def call(self, function: Function, leaves: Sequence[Any]) -> Any:
        items = list(self.arguments(leaves).items())
        return function(*(x for _, x in items[: self.positional]), **dict(items[self.positional :]))

    def tensors(self) -> dict[int, torch.Tensor]:
        return {place: x for place, x in enumerate(self.leaves) if torch.is_tensor(x)}

    def has_gradients(self) -> bool:
        return any(x.requires_grad for x in self.tensors().values())

    def device(self) -> torch.device:
        devices = [x.device for x in self.tensors().values()]
        return next((x for x in devices if x.type != "cpu"), devices[0])


def subject_of(
    make: Callable[..., Pair],
    settings: Sequence[Any],
    inputs: Any,
    setup: Setup,
) -> Subject:
    """`inputs` is a tuple or a list of arguments, a dict of keywords, or one tensor."""
    pair = make(*settings)
    if not callable(pair.kernel) or not callable(pair.reference):
        raise InputError("the kernel and the reference must both be callable")
    if isinstance(inputs, Mapping):
        named, positional = dict(inputs), 0
    else:
        given = inputs if isinstance(inputs, (tuple, list)) else [inputs]
        named = dict(zip(_argument_names(pair.reference, len(given)), given))
        positional = len(given)
    paths, structure = pytree.tree_flatten_with_path(named)
    names = [f"{path[0].key}{pytree.keystr(path[1:])}" for path, _ in paths]  # type: ignore[attr-defined,unused-ignore]
    leaves = [leaf for _, leaf in paths]
    if not any(map(torch.is_tensor, leaves)):
        raise InputError("the inputs hold no tensor")
    for name, leaf in zip(names, leaves):
        if torch.is_tensor(leaf) and (leaf.layout != torch.strided or leaf.is_meta):
            raise InputError(f"{name} is a sparse or a meta tensor, which tgdb cannot vary")
    pairs = {repr(list(settings)): pair}
    return Subject(make, list(settings), leaves, names, structure, positional, setup, pairs)
