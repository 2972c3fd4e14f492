"""One trial: the reference and the kernel on one recipe's inputs, and what became of it."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...errors import UnavailableError, headline, shortage_behind
from ...live.link import Header
from ..tensors import dtype_name, same_bits
from . import allowance, autotuning
from .assumptions import GRADIENT
from .calling import Plan, Results, Watching, call
from .memory import POISONS, Memory
from .recipes import Maker, Placed, Recipe
from .subject import keeping_buffers
from .truth import Truth

_FAULTS_OF_GPU = re.compile(r"illegal|misaligned|device-side assert|launch failure|invalid address")


class Kind(enum.Enum):
    PASSED = enum.auto()
    OUTSIDE = enum.auto()  # of the assumptions, or of what the reference accepts and computes well
    REFUSED = enum.auto()  # by the kernel, with an exception
    UNSURE = enum.auto()
    TF32 = enum.auto()  # wrong for f32, and right for TF32
    WRONG_TYPE = enum.auto()
    WRONG_VALUE = enum.auto()
    CHANGED_INPUT = enum.auto()
    STRAY_WRITE = enum.auto()
    CRASH = enum.auto()


@dataclasses.dataclass
class Outcome:
    kind: Kind
    note: str = ""
    judgement: Header = dataclasses.field(default_factory=dict)
    result: str | None = None  # that is wrong, or the input that is changed
    varies: bool = False
    has_poison: bool = False
    tuning: autotuning.Tuning = dataclasses.field(default_factory=autotuning.Tuning)
    elements: int = 0  # that the reference computes
    ops: int = 0

    def has_failed(self) -> bool:
        return self.kind.value >= Kind.WRONG_TYPE.value

    def severity(self) -> float:
        """For a wrong value, how many times its limit it is off. Other faults are beyond doubt."""
        worst = self.judgement.get("worst", {})
        if self.kind is not Kind.WRONG_VALUE or "bound" not in worst:
            return math.inf if self.has_failed() else 0
        return float(worst["error"]) / max(float(worst["bound"]), 1e-300)

    def is_judged(self) -> bool:
        return self.kind not in (Kind.OUTSIDE, Kind.REFUSED, Kind.UNSURE)


class OutsideError(Exception):
    """The inputs are not fit for a trial."""


def type_in_words(x: torch.Tensor | None) -> str:
    return "none" if x is None else f"{dtype_name(x.dtype)}{list(x.shape)}"


def _wrong_type(got: Results, expected: Results) -> str | None:
    for name, right in expected.items():
        own = got.get(name)
        if own is None and right is not None:
            return f"{name} is missing"
        if own is not None and right is not None:
            if type_in_words(own) != type_in_words(right):
                return f"{name} is {type_in_words(own)}, where {type_in_words(right)} is right"
            if own.device != right.device:
                return f"{name} is on {own.device}, where {right.device} is right"
    return next((f"{name} is one too many" for name in got if name not in expected), None)


def values_of(inputs: Sequence[Any]) -> list[Any]:
    return [x.values if isinstance(x, Placed) else x for x in inputs]


class Trial:
    """Making one runs the reference, and raises OutsideError if that refuses."""

    def __init__(self, maker: Maker, recipe: Recipe) -> None:
        self.maker, self.subject, self.recipe = maker, maker.subject, recipe
        self.truth: Truth | None = None  # may be given that of an earlier trial
        self.gradients: dict[int, Placed] = {}
        if not maker.assumptions.allow_sizes(recipe.sizes, maker.own.sizes):
            raise OutsideError("an assumption rules it out")
        error = Exception()
        for limit in maker.limits(recipe):
            try:
                self._prepare(limit)
            except Exception as raised:
                error = raised
            else:
                return
        raise OutsideError(headline(error)) from error

    def _prepare(self, limit: int | None) -> None:
        self.pair = self.subject.pair(self.maker.settings(self.recipe))
        self.inputs = self.maker.inputs(self.recipe, limit)
        trained = [k for k, x in self.subject.tensors().items() if x.requires_grad]
        self.plan = Plan(trained if self.recipe.has_backward else [], [])
        if self.plan.trained:
            pairs = self.pair.parameters().items()
            self.plan.parameters = [k for k, pair in pairs if all(x.requires_grad for x in pair)]
        memory, self.watching = Memory(POISONS[0]), Watching(self.recipe != self.maker.own)
        given = self._placed_in(memory)
        if not self.maker.assumptions.hold_for(given):
            raise OutsideError("an assumption rules it out")
        versions = {place: given[place]._version for place in self.subject.tensors()}
        with self._parameters(), self._state(self.pair.reference), self.watching:
            self.expected = call(
                self.subject, self.pair.reference, given, self.plan, self._gradient
            )
        changed = {block.name for block in memory.blocks if block.is_changed()}
        changed |= {
            self.subject.names[k] for k, old in versions.items() if given[k]._version != old
        }
        written = [k for k, name in enumerate(self.subject.names) if name in changed]
        if written != self.plan.written:
            self.plan.written = written
            with self._parameters(), self._state(self.pair.reference):
                self.expected = self._reference(*self._tensors())

    def _state(self, function: Any, is_reference: bool = True) -> contextlib.ExitStack:
        """Fused attention would hide its steps, and does not check the sizes that it gets."""
        stack = contextlib.ExitStack()
        stack.enter_context(keeping_buffers(function))
        if is_reference:
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        return stack

    def _parameters(self) -> contextlib.AbstractContextManager[None]:
        """Also around the judge, which reads them where they lie."""
        moves = self.recipe.moves_parameters
        return self.pair.with_moved_parameters() if moves else contextlib.nullcontext()

    def _placed_in(self, memory: Memory) -> list[Any]:
        pairs = zip(self.subject.names, self.inputs)
        return [memory.input(name, x) if isinstance(x, Placed) else x for name, x in pairs]

    def _gradient(self, number: int, result: torch.Tensor) -> torch.Tensor:
        with torch.utils._python_dispatch._disable_current_modes():
            self.gradients[number] = self.maker.gradient(self.recipe, number, result)
        return self.gradients[number].values

    def _tensors(self) -> list[torch.Tensor]:
        placed = [*self.inputs, *self.gradients.values()]
        return [x.values for x in placed if isinstance(x, Placed)]

    def _reference(self, *tensors: torch.Tensor) -> Results:
        """Of row-major inputs, and then the arriving gradients. It changes none of them."""
        remaining = iter(tensors)
        inputs = [next(remaining).detach() if isinstance(x, Placed) else x for x in self.inputs]
        for place in self.plan.written:
            inputs[place] = inputs[place].clone()
        arriving = dict(zip(self.gradients, remaining))
        return call(self.subject, self.pair.reference, inputs, self.plan, lambda k, _: arriving[k])

    def _compared(self, results: Results) -> list[torch.Tensor]:
        return [results[name] for name, x in self.expected.items() if x is not None]

    def is_finite(self) -> bool:
        floats = [x for x in self._compared(self.expected) if x.is_floating_point()]
        return all(bool(x.float().isfinite().all()) for x in floats)

    def _truth(self, known: Truth | None) -> Truth:
        """A trace serves again if the reference has just run the same ops."""
        tensors, course = self._tensors(), self.watching.course
        making = [self.pair, self.recipe.moves_parameters]
        if known and course and known.course == [*making, *course]:
            return known.with_inputs(tensors)
        working = allowance.working_dtype([*tensors, *self.expected.values()])
        with self._state(self.pair.reference):
            truth = Truth(lambda *x: self._compared(self._reference(*x)), tensors, working)
        truth.course = [*making, *(course or [])]
        return truth

    def _run_kernel(self, memory: Memory, is_guarded: bool) -> Results:
        def gradient(number: int, result: torch.Tensor) -> torch.Tensor:
            placed = self.gradients[number]
            if type_in_words(result) != type_in_words(placed.values):
                return torch.ones_like(result)  # that result is reported
            with torch.utils._python_dispatch._disable_current_modes():
                return memory.input(GRADIENT, placed)

        given = self._placed_in(memory)
        with (
            self._state(self.pair.kernel, False),
            memory if is_guarded else contextlib.nullcontext(),
        ):
            results = call(self.subject, self.pair.kernel, given, self.plan, gradient)
        if self.subject.device().type == "cuda":
            torch.cuda.synchronize(self.subject.device())
        return results

    def _observed(self, poison: int) -> tuple[Memory, Results]:
        """Memory between margins cannot be resized, which a right kernel may want."""
        try:
            return (memory := Memory(poison)), self._run_kernel(memory, True)
        except RuntimeError as error:
            if "resiz" not in str(error):
                raise
        return (memory := Memory(poison)), self._run_kernel(memory, False)

    def _fault_beside_values(self, memory: Memory, results: Results) -> Outcome | None:
        if stray := memory.stray_write():
            return Outcome(Kind.STRAY_WRITE, f"writes {stray}")
        if wrong := _wrong_type(results, self.expected):
            return Outcome(Kind.WRONG_TYPE, wrong)
        written = [self.subject.names[place] for place in self.plan.written]
        for block in memory.blocks:
            name = block.name or ""
            may_change = name in written or self.maker.assumptions.says("overwrites", name)
            if not may_change and block.is_changed():
                what = "the gradient that it is given" if name == GRADIENT else f"its input {name}"
                return Outcome(Kind.CHANGED_INPUT, f"changes {what}", result=name)
        return None

    def _judged(self, truth: Truth, results: Results) -> Outcome:
        compared = self._compared(results)
        judgement = truth.judge(compared)
        if judgement["verdict"] in ("exact", "noise"):
            return Outcome(Kind.PASSED, judgement=judgement)
        names = [name for name, x in self.expected.items() if x is not None]
        name = names[judgement["result"]]
        if truth.judge(self._compared(self.expected))["verdict"] not in ("exact", "noise"):
            return Outcome(Kind.OUTSIDE, f"the reference itself does not compute {name} well")
        kind = Kind.TF32 if judgement["verdict"] == "precision" else Kind.WRONG_VALUE
        return Outcome(kind, "", judgement, name)

    def _outcome_of(self, runs: Sequence[tuple[Memory, Results]]) -> Outcome:
        for run in runs:
            if fault := self._fault_beside_values(*run):
                return fault
        first = runs[0][1]
        others = [run for run in runs if not all(map(same_bits, first.values(), run[1].values()))]
        try:
            truth = self.truth = self._truth(self.truth)
            outcomes = (self._judged(truth, results) for _, results in [runs[0], *others])
            outcome = max(outcomes, key=lambda one: one.kind.value)
        except ConnectionError:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, UnavailableError) else headline(error)
            return Outcome(Kind.UNSURE, why)
        if outcome.kind is Kind.WRONG_VALUE:
            outcome.has_poison = all(x.holds_poison(own[str(outcome.result)]) for x, own in runs)
        outcome.varies = bool(others) and not outcome.has_poison
        return outcome

    def run(self, repeats: int, around_kernel: Callable[[], Any]) -> Outcome:
        """`around_kernel` gives a context in which the process may die."""
        with self._parameters(), autotuning.choosing(self.recipe.config) as tuning:
            try:
                with around_kernel():
                    runs = [self._observed(POISONS[k % len(POISONS)]) for k in range(repeats)]
            except Exception as error:
                is_fault = _FAULTS_OF_GPU.search(str(error)) and "CUDA" in str(error)
                kind = Kind.CRASH if is_fault else Kind.REFUSED
                outcome = Outcome(Kind.UNSURE if shortage_behind(error) else kind, headline(error))
            else:
                outcome = self._outcome_of(runs)
        outcome.tuning = tuning
        outcome.elements, outcome.ops = self.watching.elements, self.watching.ops
        return outcome
