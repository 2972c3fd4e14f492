"""Which sizes change together. The reference tells, by what it accepts."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator

import torch

from .recipes import Maker, Recipe, is_index

Accepts = Callable[[Recipe], bool]
_MOST_PROBES = 64  # for the parts of one axis


@dataclasses.dataclass(frozen=True)
class Axis:
    """At length n, each of its slots has its factor times n."""

    factors: tuple[tuple[int, int], ...]  # by the slot's place

    def length(self, recipe: Recipe) -> int:
        place, factor = self.factors[0]
        return recipe.sizes[place] // factor

    def at(self, recipe: Recipe, length: int) -> Recipe:
        sizes = dict(enumerate(recipe.sizes)) | {k: f * length for k, f in self.factors}
        return dataclasses.replace(recipe, sizes=tuple(sizes.values()))

    def places(self) -> list[int]:
        return [place for place, _ in self.factors]


def lengths_near(wanted: int, own: int) -> list[int]:
    """The user's length meets every demand for a multiple, so its divisors are the ones to try."""
    divisors = [d for d in range(1, min(own, 256) + 1) if own % d == 0]
    near = {math.ceil(wanted / d) * d for d in divisors} | {1 << (wanted - 1).bit_length()}
    return sorted(near)[:10]


def _is_sorted_index(x: torch.Tensor) -> bool:
    """Such as the offsets of sequences, which would lose their meaning if they were cut."""
    return is_index(x) and x.dim() == 1 and len(x) > 2 and x[0] == 0 and bool((x.diff() >= 0).all())


def _pinned_sizes(maker: Maker) -> set[int]:
    pinned: set[int] = set()
    for place, x in maker.subject.tensors().items():
        if _is_sorted_index(x):
            pinned |= {len(x), int(x[-1])}
        if maker.assumptions.says("fixed", maker.subject.names[place]):
            pinned |= set(x.shape)
    return pinned


def _changed(axis: Axis, recipe: Recipe) -> Iterator[Recipe]:
    """Never to 1, which would broadcast."""
    length = axis.length(recipe)
    halves = [n for n in lengths_near(max(length // 2, 2), length) if n < length]
    return (axis.at(recipe, n) for n in [*halves[:3], 2 * length])


def _can_change(axis: Axis, recipe: Recipe, accepts: Accepts) -> bool:
    return any(map(accepts, _changed(axis, recipe)))


def whole_axes(maker: Maker) -> list[Axis]:
    """Equal sizes make one axis."""
    sizes = maker.own.sizes
    free = [size for size in dict.fromkeys(sizes) if size not in _pinned_sizes(maker)]
    return [Axis(tuple((k, 1) for k, n in enumerate(sizes) if n == size)) for size in free]


def joined(axes: list[Axis], recipe: Recipe, accepts: Accepts) -> list[Axis]:
    """Those that can change. Of the others, two may do so in proportion, as in n and 2n."""
    free = [axis for axis in axes if _can_change(axis, recipe, accepts)]
    for pair in itertools.combinations([axis for axis in axes if axis not in free], 2):
        unit = math.gcd(*(axis.length(recipe) for axis in pair))
        both = Axis(tuple((k, recipe.sizes[k] // unit) for axis in pair for k in axis.places()))
        if unit > 1 and _can_change(both, recipe, accepts):
            free.append(both)
    return free


def parts_of(axis: Axis, maker: Maker, recipe: Recipe, accepts: Accepts) -> list[Axis]:
    """Sizes that are equal only by chance, as the three of a square product are.

    An integer may be a size that only the kernel reads, so an axis with one stays whole.
    """
    slots, left, parts = list(maker.slots), list(axis.factors), []
    if any(slots[place][0] == "number" for place in axis.places()):
        return []
    counts = range(1, len(left))
    subsets = (subset for count in counts for subset in itertools.combinations(axis.factors, count))
    untried = (Axis(subset) for subset in subsets if set(subset) < set(left))
    for part in itertools.islice(untried, _MOST_PROBES):
        if accepts(next(_changed(part, recipe))):
            parts.append(part)
            left = [factor for factor in left if factor not in part.factors]
    return [*parts, Axis(tuple(left))] if parts else []
