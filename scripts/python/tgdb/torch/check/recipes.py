"""The inputs of a trial, as changes to the user's own.

Values and layouts are Python text, so that a trial and the test that shows it make the same ones.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import torch

from ..tensors import span
from .assumptions import GRADIENT, Assumptions
from .subject import Subject

# What a tensor of floats starts from. `x` is the user's data, cut or repeated to the shape.
SOURCES = {
    "own": "x",
    "shuffled": "x.flatten()[torch.randperm(x.numel(), generator=generator)].view(shape)",
    "normal": "torch.randn(shape, generator=generator)",
    "uniform": "torch.rand(shape, generator=generator)",
}

# A change to that, in f32 or wider, with the words for it.
VALUES = {
    "large": ("x * 128", "large values"),
    "huge": ("x * 8192", "very large values"),
    "tiny": ("x / 1024", "tiny values"),
    "zero": ("x * 0", "zeros"),
    "negated": ("-x", "values of the other sign"),
    "shifted": ("x + 1000", "values far above 0"),
    "lowered": ("x - 200", "values far below 0"),
    "peaked": (
        "x + 24 * (torch.rand(shape, generator=generator) < 0.03)",
        "a few values far above the others",
    ),
    "rising": (
        "x + torch.linspace(0, 32, shape[-1]) if shape else x",
        "values that rise along each row",
    ),
    # Every order of summation is exact on these three. Ones stall a narrow accumulator, and among
    # mostly zeros each term of a long sum shows.
    "ones": ("torch.ones(shape)", "values that are all 1"),
    "integers": ("torch.randint(-2, 3, shape, generator=generator)", "small integers, with ties"),
    "sparse": (
        "(torch.arange(x.numel()).view(shape) % max(shape[-1:] or [1]) + 2) % "
        "max(shape[-1:] or [1]) < 3",
        "ones at the ends of each row, and else zeros",
    ),
}

LAYOUTS = {
    "transposed": "its last two dims transposed in memory",
    "reversed": "all its dims in reverse order in memory",
    "padded": "gaps between its rows",
    "stepped": "gaps between its elements",
    "offset": "an offset of one element",
    "broadcast": "strides of 0",
}

# A size: of a dim of an input, of an input that is an integer, or of a module's setting.
Slot = tuple[str, int, int]


@dataclasses.dataclass(frozen=True)
class Recipe:
    sizes: tuple[int, ...]  # by slot
    source: str = "own"
    seed: int = 0
    values: str | None = None
    layout: str | None = None
    only: str | None = None  # the input that gets those two; None is all
    moves_parameters: bool = False
    has_backward: bool = True
    config: int | None = 0  # of an autotuner; None lets it choose

    def changes(self, name: str) -> bool:
        return self.only in (None, name)


@dataclasses.dataclass
class Placed:
    """A tensor's values, on its device, and how they are to lie in memory."""

    values: torch.Tensor
    strides: tuple[int, ...]
    offset: int = 0

    def is_plain(self) -> bool:
        meta = torch.empty_strided(self.values.shape, self.strides, device="meta")
        return meta.is_contiguous() and not self.offset

    def extent(self) -> int:
        return self.offset + span(self.values.shape, self.strides) if self.values.numel() else 0

    def without_repeats(self, x: torch.Tensor) -> torch.Tensor:
        return x[tuple(slice(None) if stride else slice(1) for stride in self.strides)]


def slots_of(subject: Subject) -> dict[Slot, int]:
    """A dim of size 1 is left alone, since it often broadcasts. So is a small integer, which is
    more likely to name a dim than to be a size."""
    tensors = subject.tensors().items()
    slots = {("dim", k, dim): n for k, x in tensors for dim, n in enumerate(x.shape) if n > 1}
    sizes = set(slots.values())
    for kind, items in ("number", subject.leaves), ("setting", subject.settings):
        for place, item in enumerate(items):
            if type(item) is int and item > 4 and item in sizes:
                slots[kind, place, 0] = item
            elif kind == "setting" and type(item) in (tuple, list):
                found = [(k, n) for k, n in enumerate(item) if type(n) is int and n in sizes]
                slots |= {("part", place, k): n for k, n in found}
    return slots


def _dense_strides(shape: Sequence[int], order: Sequence[int], pad: int = 0) -> tuple[int, ...]:
    """`order` goes from the outermost dim to the innermost."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim], step, pad = step, step * (max(shape[dim], 1) + pad), 0
    return tuple(strides)


def _strides_like(own: torch.Tensor, shape: Sequence[int]) -> tuple[int, ...]:
    if own.shape == tuple(shape):
        return tuple(own.stride())
    order = sorted(range(own.dim()), key=lambda dim: (-own.stride(dim), dim))
    strides = _dense_strides(shape, range(own.dim()) if own.is_contiguous() else order)
    return tuple(new if old else 0 for new, old in zip(strides, own.stride()))


def _laid_out(plain: Placed, layout: str | None) -> Placed:
    shape, dims = plain.values.shape, list(range(plain.values.dim()))
    strides = {
        "transposed": _dense_strides(shape, dims[:-2] + dims[-2:][::-1]),
        "reversed": _dense_strides(shape, dims[::-1]),
        "padded": _dense_strides(shape, dims, 16),
        "stepped": tuple(2 * stride for stride in _dense_strides(shape, dims)),
        "broadcast": (0,) * len(shape),
    }.get(layout or "", plain.strides)
    placed = Placed(plain.values, strides, 1 if layout == "offset" else plain.offset)
    placed.values = (
        placed.without_repeats(plain.values)
        .expand(shape)
        .clone(memory_format=torch.contiguous_format)
    )
    return placed


def _resized(own: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    for dim, size in enumerate(shape):
        own = own.narrow(dim, 0, min(size, own.shape[dim]))
    if own.shape == tuple(shape):
        return own
    repeats = [math.ceil(size / max(old, 1)) for size, old in zip(shape, own.shape)]
    return _resized(own.repeat(repeats), shape)


def is_variable(x: torch.Tensor) -> bool:
    return bool(x.is_floating_point() and x.itemsize > 1)


class Maker:
    """Makes what recipes describe."""

    def __init__(self, subject: Subject, assumptions: Assumptions) -> None:
        self.subject, self.assumptions = subject, assumptions
        self.slots = slots_of(subject)
        self.own = Recipe(tuple(self.slots.values()))

    def _size(self, recipe: Recipe, slot: Slot, own: Any) -> Any:
        return dict(zip(self.slots, recipe.sizes)).get(slot, own)

    def shape(self, recipe: Recipe, place: int) -> list[int]:
        own = self.subject.leaves[place].shape
        return [self._size(recipe, ("dim", place, dim), n) for dim, n in enumerate(own)]

    def settings(self, recipe: Recipe) -> list[Any]:
        return [
            type(x)(self._size(recipe, ("part", place, k), n) for k, n in enumerate(x))
            if type(x) in (tuple, list)
            else self._size(recipe, ("setting", place, 0), x)
            for place, x in enumerate(self.subject.settings)
        ]

    def expressions(self, recipe: Recipe, place: int) -> list[str]:
        """Each gives the next `x` of an input, which has the seed `self.seed`."""
        name = self.subject.names[place]
        if self.assumptions.says("fixed", name) or not is_variable(self.subject.leaves[place]):
            return [SOURCES["own"]]
        has_values = recipe.values and recipe.changes(name)
        return [SOURCES[recipe.source], *([VALUES[str(recipe.values)][0]] if has_values else [])]

    def whom(self, recipe: Recipe) -> str:
        """In words, what gets a recipe's values or layout."""
        names = [self.subject.names[place] for place in self.subject.tensors()]
        whom = recipe.only or (names[0] if len(names) == 1 else "each input")
        return "the arriving gradient" if whom == GRADIENT else whom

    def seed(self, recipe: Recipe, place: int) -> int:
        return 1000 * recipe.seed + place

    def _values(self, recipe: Recipe, place: int, limit: int | None) -> torch.Tensor:
        own, shape = self.subject.leaves[place].detach(), self.shape(recipe, place)
        x, expressions = _resized(own, shape), self.expressions(recipe, place)
        if limit and is_index(own):
            return torch.where(x >= limit, x % limit, x)
        if expressions == [SOURCES["own"]]:
            return x
        names = {"torch": torch, "shape": shape}
        names["generator"] = torch.Generator().manual_seed(self.seed(recipe, place))
        x = x.to("cpu", torch.promote_types(x.dtype, torch.float32))
        for expression in expressions:
            x = eval(expression, names | {"x": x})
        return x.to(own)

    def _layout(self, recipe: Recipe, name: str) -> str | None:
        is_pinned = self.assumptions.says("contiguous", name) or self.assumptions.says(
            "fixed", name
        )
        return recipe.layout if recipe.changes(name) and not is_pinned else None

    def inputs(self, recipe: Recipe, limit: int | None) -> list[Any]:
        """The leaves, with a Placed for each tensor. Indices are kept below `limit`."""
        leaves = [
            self._size(recipe, ("number", k, 0), x) for k, x in enumerate(self.subject.leaves)
        ]
        for place, own in self.subject.tensors().items():
            values = self._values(recipe, place, limit)
            offset = own.storage_offset() % 256 if own.shape == values.shape else 0
            plain = Placed(values, _strides_like(own, values.shape), offset)
            leaves[place] = _laid_out(plain, self._layout(recipe, self.subject.names[place]))
        return leaves

    def limits(self, recipe: Recipe) -> list[int | None]:
        """Any size that was above all indices may be their range, and may have shrunk."""
        indices = [x for x in self.subject.tensors().values() if is_index(x) and x.numel()]
        pairs = list(zip(recipe.sizes, self.own.sizes))
        tops = [int(x.max()) for x in indices if recipe.sizes != self.own.sizes]
        return [None, *sorted({n for top in tops for n, old in pairs if old > top >= n})[::-1]]

    def gradient(self, recipe: Recipe, number: int, result: torch.Tensor) -> Placed:
        generator = torch.Generator().manual_seed(self.seed(recipe, 999 - number))
        values = torch.randn(result.shape, generator=generator).to(result)
        return _laid_out(Placed(values, values.stride()), self._layout(recipe, GRADIENT))


def is_index(x: torch.Tensor) -> bool:
    return x.dtype in (torch.int32, torch.int64)
