"""The trials so far. With a file, they outlast a process that a kernel has killed."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import pickle
import signal
from collections.abc import Iterator
from pathlib import Path

from .recipes import Maker, Recipe
from .trial import Kind, Outcome, OutsideError, Trial
from .truth import Truth

CLEAR = 2  # the severity of a failure that no small change undoes
_MOST_CRASHES = 16
_TRUTHS_KEPT = 4
_OTHER_SEEDS = (1, 2)


class LostError(Exception):
    """No more trials can be made: the GPU is of no more use, or crashes have cost too much."""


def append(path: Path, recipe: Recipe, outcome: Outcome | None) -> None:
    """None says that the kernel is about to run. A later entry replaces an earlier one."""
    with path.open("ab") as file:
        pickle.dump((recipe, outcome), file)


def entries(path: Path) -> Iterator[tuple[Recipe, Outcome | None]]:
    with contextlib.suppress(EOFError, FileNotFoundError), path.open("rb") as file:
        while True:
            yield pickle.load(file)


@dataclasses.dataclass
class Journal:
    maker: Maker
    path: Path | None = None
    timeout: float = 0  # seconds after which a kernel ends the process; 0 is never
    repeats: int = 2  # runs of the kernel in each trial
    outcomes: dict[Recipe, Outcome] = dataclasses.field(default_factory=dict)
    acceptance: dict[Recipe, bool] = dataclasses.field(default_factory=dict)
    truths: dict[tuple[int, ...], Truth | None] = dataclasses.field(default_factory=dict)
    needs_finite: bool = True  # results, as the user's own inputs give

    def __post_init__(self) -> None:
        self.outcomes = {k: x for k, x in (entries(self.path) if self.path else []) if x}

    def _is_lost(self) -> bool:
        causes = [x.note for x in self.outcomes.values() if x.kind is Kind.CRASH]
        return len(causes) >= (_MOST_CRASHES if self.path else 1) or "timeout" in causes

    def accepts(self, recipe: Recipe) -> bool:
        """Asks the reference alone."""
        if recipe not in self.acceptance:
            self.acceptance[recipe] = False
            with contextlib.suppress(OutsideError):
                Trial(self.maker, dataclasses.replace(recipe, has_backward=False))
                self.acceptance[recipe] = True
        return self.acceptance[recipe]

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        if self.timeout:
            signal.setitimer(signal.ITIMER_REAL, self.timeout)
        try:
            yield
        finally:
            if self.timeout:
                signal.setitimer(signal.ITIMER_REAL, 0)

    def _run(self, recipe: Recipe) -> Outcome:
        try:
            trial = Trial(self.maker, recipe)
        except OutsideError as error:
            return Outcome(Kind.OUTSIDE, str(error))
        if self.needs_finite and not trial.is_finite():
            return Outcome(Kind.OUTSIDE, "the reference gives NaN or infinity")
        if self.path:
            append(self.path, recipe, None)
        trial.truth = self.truths.pop(recipe.sizes, None)
        outcome = trial.run(self.repeats, self._timing)
        self.truths = dict(list(self.truths.items())[-_TRUTHS_KEPT:]) | {recipe.sizes: trial.truth}
        return outcome

    def _once(self, recipe: Recipe) -> Outcome:
        if recipe not in self.outcomes:
            if self._is_lost():
                raise LostError
            outcome = self.outcomes[recipe] = self._run(recipe)
            if self.path:
                append(self.path, recipe, outcome)
            if self.path and outcome.kind is Kind.CRASH:
                os._exit(os.EX_TEMPFAIL)  # a new process gets a working GPU
        return self.outcomes[recipe]

    def _without_false_excuse(self, recipe: Recipe) -> Outcome:
        """With extreme values TF32 explains nearly anything. But a kernel that uses it also shows
        that on ordinary ones."""
        outcome = self._once(recipe)
        if outcome.kind is Kind.TF32 and recipe.values:
            ordinary = dataclasses.replace(recipe, source="normal", values=None, only=None)
            if self._once(ordinary).kind is Kind.PASSED:
                outcome.kind = Kind.WRONG_VALUE
        return outcome

    def outcome(self, recipe: Recipe) -> Outcome:
        """A finding that is slight, or rests on statistics, must come again on other data of the
        same kind. It may be only that rounding has tipped a comparison."""
        outcome = self._without_false_excuse(recipe)
        if outcome.kind is not Kind.WRONG_VALUE or (
            outcome.judgement["is_certain"] and outcome.severity() >= CLEAR
        ):
            return outcome
        source = "shuffled" if recipe.source == "own" else recipe.source
        again = [dataclasses.replace(recipe, source=source, seed=k) for k in _OTHER_SEEDS]
        if any(self._once(other).kind is Kind.PASSED for other in again):
            return dataclasses.replace(outcome, kind=Kind.PASSED, judgement={"verdict": "noise"})
        return outcome
