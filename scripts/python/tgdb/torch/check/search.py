"""Looks for inputs that break a kernel, starting from the user's own."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from . import axes
from .assumptions import GRADIENT
from .axes import Axis
from .journal import CLEAR, Journal
from .recipes import LAYOUTS, VALUES, Recipe, is_variable
from .trial import Kind

_SMALL = 1 << 12  # elements of the largest input, in most trials
_SHORTEST = 8  # no axis is cut below this for them
_LENGTHS = (1, 2, 3, 17, 33, 65, 129, 257)  # just past the usual tiles
_LENGTHS_OF_PARTS = (1, 33, 129)
_LONG = (257, 1025, 4099, 16411, 70001)
# Of the reference's work in a trial.
_SOME_ELEMENTS, _MOST_ELEMENTS, _MOST_OPS = 1 << 17, 1 << 21, 2000
_FOR_LONG = ("ones", "sparse", "rising", "peaked")
_FOR_RAGGED = ("lowered", "shifted")  # where a tile's padding would otherwise go unnoticed
_FOR_EACH_INPUT = ("large", "tiny", "shifted", "peaked")
_MOST_ALONE = 3  # inputs that are changed alone


class Search:
    """Its methods yield the recipes that they have tried, so that a caller can stop at any."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self.maker = journal, journal.maker
        self.subject = self.maker.subject
        self.small = self.maker.own
        self.wholes: list[Axis] = []
        self.parts: list[Axis] = []

    def _is_judged(self, recipe: Recipe) -> bool:
        return self.journal.outcome(recipe).is_judged()

    def _largest_input(self, recipe: Recipe) -> int:
        return max(math.prod(self.maker.shape(recipe, k)) for k in self.subject.tensors())

    def near(
        self, axis: Axis, recipe: Recipe, length: int, below: float = math.inf
    ) -> Recipe | None:
        """With the first length from this one up that both sides take."""
        lengths = axes.lengths_near(length, axis.length(self.maker.own))
        return next(
            filter(self._is_judged, (axis.at(recipe, n) for n in lengths if n < below)), None
        )

    def _halved(self, candidates: list[Axis], is_fit: axes.Accepts) -> Recipe:
        recipe, left = self.maker.own, list(candidates)
        while left and self._largest_input(recipe) > _SMALL:
            axis = max(left, key=lambda one: one.length(recipe))
            length = axis.length(recipe)
            wanted = max(length // 2 if length < 512 else 128, _SHORTEST)
            shorter = (axis.at(recipe, n) for n in axes.lengths_near(wanted, length) if n < length)
            if found := next(filter(is_fit, shorter), None):
                recipe = found
            else:
                left.remove(axis)
        return recipe

    def find_axes(self) -> None:
        """And a small recipe that both sides take. The kernel is asked only if it refuses one."""
        accepts, candidates = self.journal.accepts, axes.whole_axes(self.maker)
        self.wholes = axes.joined(candidates, self._halved(candidates, accepts), accepts)
        self.small = self._halved(self.wholes, accepts)
        if not self._is_judged(self.small):
            self.small = self._halved(self.wholes, self._is_judged)
        self.parts = [
            part for x in self.wholes for part in axes.parts_of(x, self.maker, self.small, accepts)
        ]

    def _ragged(self) -> Recipe:
        recipe = self.small
        for axis in self.wholes:
            recipe = self.near(axis, recipe, axis.length(recipe) + 3) or recipe
        return recipe

    def _units(self) -> list[Axis]:
        split = {place for part in self.parts for place in part.places()}
        return [x for x in self.wholes if not split & set(x.places())] + self.parts

    def _sizes(self) -> Iterator[Recipe]:
        for axis in self.wholes:
            yield from self._growing(
                axis, self._narrowed(axis, _SHORTEST), _LENGTHS, _SOME_ELEMENTS
            )
        for axis in self.parts:
            narrow = self._narrowed(axis, 2 * _SHORTEST)
            yield from self._growing(axis, narrow, _LENGTHS_OF_PARTS, _SOME_ELEMENTS)

    def _narrowed(self, kept: Axis, length: int) -> Recipe:
        """With all other axes short, if both sides take that."""
        others = [x for x in self._units() if not set(x.places()) & set(kept.places())]
        recipe = self.small
        for axis in others:
            recipe = axis.at(recipe, min(length, axis.length(recipe)))
        if self._is_judged(recipe):
            return recipe
        recipe = self.small
        for axis in others:
            recipe = self.near(axis, recipe, length, axis.length(recipe)) or recipe
        return recipe

    def _growing(
        self, axis: Axis, recipe: Recipe, lengths: Sequence[int], most_elements: int
    ) -> Iterator[Recipe]:
        """Each length is tried if the reference's work, growing as it has, stays affordable."""
        work: list[tuple[int, int]] = []
        for length in lengths:
            if len(work) > 1:
                elements, ops = (now * now / max(old, 1) for old, now in zip(*work[-2:]))
                if length > 65 and (elements > most_elements or ops > _MOST_OPS):
                    return
            if found := self.near(axis, recipe, length):
                outcome = self.journal.outcome(found)
                work.append((outcome.elements, outcome.ops))
                yield found

    def _names(self, are_floats: bool) -> list[str]:
        tensors = self.subject.tensors().items()
        return [
            self.subject.names[k]
            for k, x in tensors
            if x.dim() and (is_variable(x) or not are_floats)
        ]

    def _values(self, ragged: Recipe) -> Iterator[Recipe]:
        names = self._names(are_floats=True)
        yield from (replace(self.small, source=source) for source in ("normal", "uniform"))
        yield from (replace(self.small, values=values) for values in VALUES)
        yield from (replace(ragged, values=values) for values in _FOR_RAGGED)
        for name in names[:_MOST_ALONE] if len(names) > 1 else []:
            yield from (replace(self.small, values=x, only=name) for x in _FOR_EACH_INPUT)
            yield replace(ragged, values="lowered", only=name)
        if self.subject.pair(self.subject.settings).parameters():
            yield replace(self.small, moves_parameters=True)

    def _layouts(self) -> Iterator[Recipe]:
        """A kernel may refuse one input's layout and mistake another's, or take it for all."""
        names = self._names(are_floats=False)[: _MOST_ALONE + 1]
        names += [GRADIENT] * self.subject.has_gradients()
        free = [name for name in names if not self.maker.assumptions.says("contiguous", name)]
        rank = max(x.dim() for x in self.subject.tensors().values())
        least_rank = {"transposed": 2, "padded": 2, "reversed": 3}
        for layout in (x for x in LAYOUTS if free and rank >= least_rank.get(x, 1)):
            yield (together := replace(self.small, layout=layout))
            if len(free) > 1 and (layout == "transposed" or not self._is_judged(together)):
                yield from (replace(together, only=name) for name in free)

    def _long(self) -> Iterator[Recipe]:
        """A whole axis is needed where the kernel refuses its parts."""
        long: list[Axis] = []
        for axis in [*self._units(), *self.wholes]:
            if any(set(axis.places()) & set(x.places()) for x in long if axis in self.wholes):
                continue
            tried: list[Recipe] = []
            for others in _SHORTEST, 2:
                lengths = [n for n in _LONG if not tried or 4 * n > axis.length(tried[-1])]
                narrow = self._narrowed(axis, others) if len(lengths) > 2 else None
                for recipe in (
                    self._growing(axis, narrow, lengths, _MOST_ELEMENTS) if narrow else []
                ):
                    tried.append(recipe)
                    yield recipe
            long += [axis] * bool(tried)
            for recipe in [x for x in tried if axis.length(x) < _LONG[3]][-1:]:
                yield from (replace(recipe, values=values) for values in _FOR_LONG)

    def _configurations(self, ragged: Recipe) -> Iterator[Recipe]:
        count = max(x.tuning.count for x in self.journal.outcomes.values())
        for config in range(count if count > 1 else 0):
            yield from (replace(x, config=config) for x in (self.small, ragged, self.maker.own))

    def recipes(self) -> Iterator[Recipe | None]:
        self.find_axes()
        yield self.small
        yield from self._sizes()
        yield (ragged := self._ragged())
        yield from self._values(ragged)
        yield from self._layouts()
        yield from self._long()
        yield from self._configurations(ragged)

    def first_failure(self) -> Recipe | None:
        """After a slight failure it looks on for a clear one, which is easier to explain."""
        outcome = self.journal.outcome
        for recipe in self.recipes():
            if recipe and outcome(recipe).severity() >= 4 * CLEAR:
                return recipe
        tried = [recipe for recipe in self.journal.outcomes if not recipe.seed]
        worst = max(tried, key=lambda x: (outcome(x).severity(), outcome(x).kind is Kind.TF32))
        return worst if outcome(worst).has_failed() or outcome(worst).kind is Kind.TF32 else None
