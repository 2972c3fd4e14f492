"""A whole check."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ...arrays import dtype_name
from ...errors import InputError, UnavailableError, headline
from ...live.link import Header, settings
from ...result import Result, blank_json, element_lines, explained
from ..repro import spelt
from .inputs import Inputs, Recipe
from .truth import judged

_TEST = """def test_{name}():
    inputs = [{inputs}]
    got, right = (jax.tree.leaves(f(*inputs))[{place}] for f in ({name}, {reference}))
    assert (got.dtype, got.shape) == (right.dtype, right.shape)
    got, right = np.asarray(got, complex), np.asarray(right, complex)
    np.testing.assert_allclose(got, right, rtol=0, atol={bound:.3g})


if __name__ == "__main__":
    test_{name}()
"""
_IMPORTS = "import jax\nimport jax.numpy as jnp\nimport numpy as np\nfrom numpy import inf, nan\n"


@dataclasses.dataclass
class _Outcome:
    verdict: str  # or "outside" the reference's domain, or "refused"
    note: str = ""
    judgement: Header = dataclasses.field(default_factory=dict)
    varies: bool = False

    def is_judged(self) -> bool:
        return self.verdict in ("exact", "noise", "bug")


def _types(arrays: Iterable[Any]) -> str:
    return ", ".join(f"{dtype_name(x.dtype)}{list(x.shape)}" for x in arrays)


class _Check:
    def __init__(self, kernel: Any, reference: Any, inputs: Inputs) -> None:
        self.names = [getattr(x, "__name__", "kernel") for x in (kernel, reference)]
        self.kernel, self.reference = (
            functools.partial(inputs.call, x) for x in (kernel, reference)
        )
        self.inputs, self.outcomes = inputs, dict[Recipe, _Outcome]()
        self.needs_finite = False

    def _judge(self, arrays: list[Any], results: list[Any], own: list[Any]) -> _Outcome:
        try:
            found = judged(self.reference, arrays, results)
            if (
                found["verdict"] == "bug"
                and judged(self.reference, arrays, own)["verdict"] == "bug"
            ):
                return _Outcome("outside", "the reference does not compute it well itself")
        except (UnavailableError, jax.errors.JAXTypeError) as error:
            return _Outcome("unsure", headline(error))
        return _Outcome(found["verdict"], f"gets result {found.get('result')} wrong", found)

    def _try(self, arrays: list[Any]) -> _Outcome:
        given = [*map(jax.numpy.asarray, arrays)]
        try:
            own = [*map(np.asarray, self.reference(*given))]
        except Exception as error:
            return _Outcome("outside", f"the reference raises {headline(error)}")
        is_finite = all(np.isfinite(x.astype(complex)).all() for x in own)
        if self.needs_finite and not is_finite:
            return _Outcome("outside")
        self.needs_finite |= is_finite and not self.outcomes
        try:
            runs = [[*map(np.asarray, self.kernel(*given))] for _ in range(2)]
        except Exception as error:
            return _Outcome("refused", headline(error))
        if _types(runs[0]) != _types(own):
            return _Outcome("bug", f"gives {_types(runs[0])} in place of {_types(own)}")
        outcome = self._judge([*map(np.asarray, given)], runs[0], own)
        if any(a.tobytes() != b.tobytes() for a, b in zip(*runs)):
            outcome = outcome if outcome.verdict == "bug" else self._judge(arrays, runs[1], own)
            outcome.varies = True
        return outcome

    def outcome(self, recipe: Recipe) -> _Outcome:
        if recipe not in self.outcomes:
            arrays = self.inputs.made(recipe)
            self.outcomes[recipe] = _Outcome("outside") if arrays is None else self._try(arrays)
        return self.outcomes[recipe]

    def fails(self, recipe: Recipe) -> bool:
        """What rests on statistics must come again on other data."""
        own = self.outcome(recipe)
        others = (
            []
            if own.judgement.get("is_certain", True)
            else [dataclasses.replace(recipe, seed=k) for k in (1, 2)]
        )
        return own.verdict == "bug" and all(self.outcome(x).verdict == "bug" for x in others)

    def _shrunk_along(self, recipe: Recipe, length: int) -> tuple[Recipe, int | None]:
        """With the next smaller size, if that passes."""
        size, step = dict(recipe.sizes).get(length, length), self.inputs.sizes_for(length)[0]
        smaller = [n for n in self.inputs.sizes_for(length) if n < size]
        high = next((n for n in smaller if self.fails(recipe.with_size(length, n))), size)
        low = max([0, *(n for n in smaller if n < high)])
        while high - low > step:
            middle = low + max((high - low) // (2 * step), 1) * step
            low, high = (
                (low, middle) if self.fails(recipe.with_size(length, middle)) else (middle, high)
            )
        passes = low and self.outcome(recipe.with_size(length, low)).is_judged()
        return recipe.with_size(length, high), low if passes else None

    def shrunk(self, recipe: Recipe) -> tuple[Recipe, list[str]]:
        needs = [recipe.values] if recipe.values else []
        for length in reversed(self.inputs.lengths()):
            recipe, passing = self._shrunk_along(recipe, length)
            name, x = next(
                pair for pair in zip(self.inputs.names, self.inputs.own) if length in pair[1].shape
            )
            failing = dict(recipe.sizes)[length]
            if passing:
                where = f"size {passing} in dim {x.shape.index(length)}"
                needs.append(f"{name} passes with {where}, fails with {failing}")
        return recipe, needs

    def _in_words(self, recipe: Recipe) -> str:
        arrays = self.inputs.made(recipe) or []
        types = ", ".join(f"{name}: {_types([x])}" for name, x in zip(self.inputs.names, arrays))
        return types + (f", with {recipe.values}" if recipe.values else "")

    def json(self, verdict: str, outcome: _Outcome) -> Header:
        groups: dict[str, Header] = {}
        for recipe, x in self.outcomes.items():
            if x.verdict == "refused":
                first = {"what": self._in_words(recipe), "why": x.note, "count": 0}
                groups.setdefault(re.sub(r"\d+", "", x.note), first)["count"] += 1
        count = sum(x.is_judged() for x in self.outcomes.values())
        varies = any(x.varies for x in self.outcomes.values())
        return blank_json(verdict, self.names[0], count, varies, outcome.judgement) | {
            "refused": [*groups.values()]
        }

    def _test(self, arrays: Sequence[Any], judgement: Header) -> str | None:
        """Only for arguments that are plain arrays, and few enough to write out."""
        stored: dict[str, Any] = {}
        inputs = ", ".join(f"jnp.asarray({spelt(x, stored, 4096)})" for x in arrays)
        if stored or self.inputs.names != [*self.inputs.bound.arguments]:
            return None
        fields = {
            "name": self.names[0],
            "reference": self.names[1],
            "place": judgement.get("result", 0),
        }
        bound = float(judgement.get("worst", {}).get("bound", 0))
        return f"{_IMPORTS}\n\n{_TEST.format(**fields, inputs=inputs, bound=bound)}"

    def of_failure(self, first: Recipe) -> Result:
        is_crash = self.outcomes[first].verdict == "refused"
        recipe, needs = (first, []) if is_crash else self.shrunk(first)
        outcome, arrays = self.outcome(recipe), self.inputs.made(recipe) or []
        json = self.json("crash" if is_crash else "bug", outcome)
        json |= {
            "side": "kernel",
            "upheld": "ref",
            "needs": needs,
            "test": self._test(arrays, outcome.judgement),
        }
        json["note"] = f"{self.names[0]} {'raises ' * is_crash}{outcome.note}"
        json["inputs"] = [
            {"name": name, "dtype": dtype_name(x.dtype), "shape": list(x.shape)}
            for name, x in zip(self.inputs.names, arrays)
        ]
        lines = [f"the smallest failing input is {self._in_words(recipe)}"]
        lines += (
            element_lines("the result", json["worst"]) if "index" in json.get("worst", {}) else []
        )
        return explained(json, json["note"], [*lines, *(f"it needs: {need}" for need in needs)])

    def run(self) -> Result:
        own = self.outcome(Recipe())
        if own.note.startswith("the reference raises"):
            raise InputError(f"for the given inputs, {own.note}")
        if own.verdict == "refused" or self.fails(Recipe()):
            return self.of_failure(Recipe())
        if first := next(
            filter(self.fails, self.inputs.recipes() if own.is_judged() else []), None
        ):
            return self.of_failure(first)
        unsure = {
            x.note: self._in_words(k)
            for k, x in self.outcomes.items()
            if x.verdict == "unsure" or (x is own and not x.is_judged())
        }
        is_exact = all(x.verdict == "exact" for x in self.outcomes.values() if x.is_judged())
        json = self.json("unsure" if unsure else "exact" if is_exact else "noise", own)
        json["unchecked"] = [{"what": what, "why": why} for why, what in unsure.items()]
        agreement = "gives the exact result" if is_exact else "is right, within rounding,"
        passed = f"{self.names[0]} {agreement} on {json['checked']['calls']} inputs"
        return explained(
            json,
            "nothing wrong was found, but not everything was checked" if unsure else passed,
            [],
        )


def check(
    kernel: Callable[..., Any], reference: Callable[..., Any], inputs: Any, assume: Iterable[Any]
) -> Result:
    """Its own calls are not those of a program that is being judged."""
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, settings(), "is_paused", settings().is_paused)
        settings().is_paused = True
        return _Check(kernel, reference, Inputs(reference, inputs, assume)).run()


def check_files(paths: Sequence[str], assume: Iterable[str]) -> Result:
    """They define `reference`, `get_inputs` and `kernel`."""
    settings().is_paused, names = True, dict[str, Any]()
    for path in paths:
        sys.path.insert(0, str(Path(path).resolve().parent))
        try:
            names |= runpy.run_path(path)
        except Exception as error:
            raise InputError(f"{path} raises {headline(error)}") from error
    if missing := [name for name in ("reference", "get_inputs", "kernel") if name not in names]:
        raise InputError(f"{' and '.join(paths)} define{'s' * (len(paths) == 1)} no {missing[0]}")
    result = check(names["kernel"], names["reference"], names["get_inputs"](), assume)
    if result.json["test"]:
        loads = (
            f"{names[role].__name__} = runpy.run_path({path!r})[{role!r}]\n"
            for role, path in (("kernel", paths[-1]), ("reference", paths[0]))
        )
        result.json["test"] = "import runpy\n\n" + result.json["test"].replace(
            "\n\n\n", f"\n\n{''.join(loads)}\n\n", 1
        )
    return result
