"""Cuts a failing recipe down, and says what the failure needs."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

from .assumptions import GRADIENT
from .axes import Axis
from .journal import CLEAR, LostError
from .recipes import LAYOUTS, VALUES, Recipe
from .search import Search
from .trial import Kind

_RUNGS = sorted({1, 2, 3, *(2**k + more for k in range(2, 31) for more in (0, 1))})


class Shrinker:
    def __init__(self, search: Search, failing: Recipe) -> None:
        self.search, self.journal, self.maker = search, search.journal, search.maker
        self.recipe, self.kind = failing, self.journal.outcome(failing).kind
        self.least_severity = min(self.journal.outcome(failing).severity() / 2, CLEAR)

    def _fails(self, recipe: Recipe) -> bool:
        outcome = self.journal.outcome(recipe)
        return outcome.kind is self.kind and outcome.severity() >= self.least_severity

    def _passes(self, recipe: Recipe) -> bool:
        return self.journal.outcome(recipe).kind is Kind.PASSED

    def _take(self, recipe: Recipe) -> bool:
        if fails := self._fails(recipe):
            self.recipe = recipe
        return fails

    def _shorten(self, axis: Axis) -> None:
        """Tiles are powers of two, so those and the next lengths go first."""
        length, below = axis.length(self.recipe), 0
        if self.recipe != axis.at(self.recipe, length):
            return  # its parts have lengths of their own by now
        for rung in (n for n in _RUNGS if n < length):
            if self._take(axis.at(self.recipe, rung)):
                break
            below = rung
        while (length := axis.length(self.recipe)) - below > 1:
            middle = (below + length) // 2
            below = below if self._take(axis.at(self.recipe, middle)) else middle

    def _drop_changes(self) -> None:
        for plain in {"layout": None}, {"values": None}, {"moves_parameters": False}, {"config": 0}:
            self._take(replace(self.recipe, **plain))
        if self.maker.subject.has_gradients():
            self._take(replace(self.recipe, has_backward=False))
        names = [self.maker.subject.names[k] for k in self.maker.subject.tensors()]
        names += [GRADIENT] * (self.maker.subject.has_gradients() and self.recipe.has_backward)
        if (self.recipe.layout or self.recipe.values) and not self.recipe.only and len(names) > 1:
            any(self._take(replace(self.recipe, only=name)) for name in names)

    def shrink(self) -> None:
        """Random data in place of the user's makes a shorter test, which gives nothing away."""
        with contextlib.suppress(LostError):
            if self.recipe.sizes == self.maker.own.sizes:
                self.search.find_axes()
                self._take(replace(self.recipe, sizes=self.search.small.sizes))
            self._drop_changes()
            changes = itertools.product([self.recipe.values, "ones"], ["normal", "uniform"])
            any(self._take(replace(self.recipe, values=x, source=y)) for x, y in changes)
            for axis in [*self.search.wholes, *self.search.parts]:
                self._shorten(axis)

    def _in_words(self, axis: Axis, passing: int) -> str:
        slots = list(self.maker.slots)
        place, factor = axis.factors[0]
        _, leaf, dim = slots[place]
        rank, name = self.maker.subject.leaves[leaf].dim(), self.maker.subject.names[leaf]
        failing, passing = self.recipe.sizes[place], passing * factor
        unit = "element" if rank == 1 else {1: "column", 2: "row"}.get(rank - dim)
        if unit and rank <= 2:
            return f"{name} passes with {passing} {unit}{'s' * (passing > 1)}, fails with {failing}"
        return f"{name} passes with size {passing} in dim {dim}, fails with {failing}"

    def _sizes_needed(self) -> Iterator[str]:
        """A length that fails at 1 may still pass at a whole tile."""
        told: set[int] = set()
        for axis in [*self.search.parts, *self.search.wholes]:
            length = axis.length(self.recipe)
            if told & set(axis.places()) or self.recipe != axis.at(self.recipe, length):
                continue
            shorter = [n for n in [length - 1, *reversed(_RUNGS)] if 0 < n < length][:4]
            longer = [n for n in (4, 16, 32, 64, 128, axis.length(self.search.small)) if n > length]
            for n in [*shorter, *longer]:
                if self._passes(axis.at(self.recipe, n)):
                    told |= set(axis.places())
                    yield self._in_words(axis, n)
                    break

    def _changes_needed(self) -> Iterator[str]:
        recipe, outcome = self.recipe, self.journal.outcome(self.recipe)
        whom = self.maker.whom(recipe)
        if recipe.values and self._passes(replace(recipe, values=None)):
            yield f"{VALUES[recipe.values][1]} in {whom}"
        if recipe.layout and self._passes(replace(recipe, layout=None)):
            yield f"{whom} with {LAYOUTS[recipe.layout]} (passes when contiguous)"
        if recipe.moves_parameters:
            yield "other parameters than the first ones"
        others = (replace(recipe, config=k) for k in range(outcome.tuning.count))
        if outcome.tuning.count > 1 and any(map(self._passes, others)):
            taken = [f"{words} of {name}" for name, words in outcome.tuning.taken.items()]
            yield f"the configuration {'; '.join(taken)}" if taken else "the autotuner's own runs"

    def needs(self) -> list[str]:
        """Each has been seen to pass without it."""
        found: list[str] = []
        with contextlib.suppress(LostError):
            found.extend(self._changes_needed())
            found.extend(self._sizes_needed())
        return found
