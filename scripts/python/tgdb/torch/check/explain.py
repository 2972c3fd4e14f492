"""The result of a check, as JSON and in words."""

from __future__ import annotations

import re
import textwrap
from typing import Any

from ...live.link import Header
from ...result import Result
from ..tensors import dtype_name
from .journal import Journal
from .recipes import LAYOUTS, VALUES, Recipe
from .subject import name_of
from .trial import Kind, Outcome

_MOST_REFUSALS = 5  # in the text
_VERDICTS = {Kind.CRASH: "crash", Kind.REFUSED: "crash", Kind.TF32: "precision"}


def _number(value: Any) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def _element_lines(name: str, worst: Header) -> list[str]:
    wrong = f"{worst['wrong']} of {worst['count']} elements are wrong" if worst["count"] > 1 else ""
    wrong += f": {worst['pattern']}" if "pattern" in worst else ""
    error, bound = (
        f"{x:.3g}" if isinstance(x, float) else x for x in (worst["error"], worst["bound"])
    )
    return [
        f"{name}{' at ' + str(worst['index']) if worst['index'] else ''}",
        f"  kernel  {_number(worst['got'])}",
        f"  exact   {_number(worst['expected'])}",
        f"  off by {error}, where rounding allows {bound}",
        *([wrong] if wrong else []),
    ]


class Explanation:
    def __init__(self, journal: Journal) -> None:
        self.journal, self.maker, self.subject = journal, journal.maker, journal.maker.subject
        self.name = name_of(self.subject.pair(self.subject.settings).kernel)
        self.judged = {k: x for k, x in journal.outcomes.items() if x.is_judged()}

    def _types(self, recipe: Recipe) -> list[Header]:
        return [
            {
                "name": self.subject.names[k],
                "dtype": dtype_name(x.dtype),
                "shape": self.maker.shape(recipe, k),
            }
            for k, x in self.subject.tensors().items()
        ]

    def _inputs_in_words(self, recipe: Recipe) -> str:
        types = ", ".join(f"{x['name']}: {x['dtype']}{x['shape']}" for x in self._types(recipe))
        whom = self.maker.whom(recipe)
        types += f", {whom} with {VALUES[recipe.values][1]}" if recipe.values else ""
        return types + (f", {whom} with {LAYOUTS[recipe.layout]}" if recipe.layout else "")

    def _refused(self) -> list[Header]:
        """One for each error, numbers aside."""
        groups: dict[str, Header] = {}
        for recipe, outcome in self.journal.outcomes.items():
            if outcome.kind is Kind.REFUSED:
                first = {"what": self._inputs_in_words(recipe), "why": outcome.note, "count": 0}
                groups.setdefault(re.sub(r"\d+", "", outcome.note), first)["count"] += 1
        return list(groups.values())

    def _json(self, verdict: str, judgement: Header) -> Header:
        """It has every key that `diff` has."""
        json: Header = dict.fromkeys(["node", "op", "side", "upheld", "note", "test"])
        json |= {"first_nan": None, "first_inf": None, "rules": [], "needs": [], "unchecked": []}
        json |= {"verdict": verdict, "on": "kernel", "against": "ref", "kernel": self.name}
        json["varies"] = "kernel" if any(x.varies for x in self.judged.values()) else None
        json["checked"] = {"functions": 1, "calls": len(self.judged), "kernels": 1}
        json["refused"] = self._refused()
        return json | {key: judgement[key] for key in ("worst", "could_miss") if key in judgement}

    def _result(self, json: Header, headline: str, lines: list[str]) -> Result:
        if json["varies"]:
            lines.append("its result varies from run to run")
        for one in json["refused"][: _MOST_REFUSALS if json["verdict"] != "crash" else 0]:
            others = f" and {one['count'] - 1} more" if one["count"] > 1 else ""
            lines.append(f"it refused {one['what']}{others}, with {one['why']}")
        lines += [f"not checked: {x['what']}: {x['why']}" for x in json["unchecked"]]
        text = "\n  ".join([f"{json['verdict']}: {headline}", *lines])
        test = f"\n\nThis test shows it:\n\n{textwrap.indent(json['test'] or '', '    ')}"
        return Result(json, text + test.rstrip() * bool(json["test"]))

    def of_pass(self, own: Outcome) -> Result:
        unsure = {
            x.note: self._inputs_in_words(recipe)
            for recipe, x in reversed(self.journal.outcomes.items())
            if x.kind is Kind.UNSURE
        }
        if unsure := unsure | ({} if own.is_judged() else {own.note: "the given inputs"}):
            json = self._json("unsure", {})
            json["unchecked"] = [{"what": what, "why": why} for why, what in unsure.items()]
            return self._result(json, "nothing wrong was found, but not everything was checked", [])
        is_exact = all(x.judgement.get("verdict") == "exact" for x in self.judged.values())
        json = self._json("exact" if is_exact else "noise", own.judgement)
        has_gradients = self.subject.has_gradients()
        configs = max(x.tuning.count for x in self.judged.values())
        what = f"{len(self.judged)} input{'s' * (len(self.judged) > 1)}"
        what += ", with its gradients" * has_gradients + f", in {configs} configurations" * (
            configs > 1
        )
        agreement = "gives the exact result" if is_exact else "is right but for rounding"
        return self._result(json, f"{self.name} {agreement} on {what}", [])

    def _fault_in_words(self, outcome: Outcome) -> str:
        if outcome.kind is Kind.WRONG_VALUE:
            return f"{self.name} gets {outcome.result} wrong"
        if outcome.kind is Kind.TF32:
            return f"{self.name} is only as accurate as TF32's products"
        if outcome.kind is Kind.WRONG_TYPE:
            return f"in {self.name}, {outcome.note}"
        verb = {Kind.REFUSED: "raises ", Kind.CRASH: "dies of "}.get(outcome.kind, "")
        return f"{self.name} {verb}{outcome.note}"

    def of_failure(
        self, first: Recipe, smallest: Recipe, needs: list[str], test: str | None
    ) -> Result:
        outcome = self.journal.outcomes[smallest]
        json = self._json(_VERDICTS.get(outcome.kind, "bug"), outcome.judgement)
        json |= {"side": "kernel", "upheld": "ref", "node": outcome.result, "needs": needs}
        json |= {
            "note": self._fault_in_words(outcome),
            "test": test,
            "inputs": self._types(smallest),
        }
        json["phase"] = "backward" if "gradient" in (outcome.result or outcome.note) else "forward"
        json["config"] = outcome.tuning.taken or None
        if json["verdict"] == "crash":
            json |= {"cause": outcome.note.partition(":")[0], "detail": outcome.note}
            json["signature"] = json["cause"]
        lines = [f"the smallest failing input is {self._inputs_in_words(smallest)}"]
        if "index" in json.get("worst", {}):
            json["worst"]["value"] = outcome.result
            lines += _element_lines(str(outcome.result), json["worst"])
        if outcome.has_poison:
            lines.append("it holds memory that nothing has written, or that lies outside an input")
        lines += [f"it needs: {need}" for need in needs]
        earlier = self.journal.outcomes[first].judgement.get("worst", {})
        if first.sizes != smallest.sizes and "pattern" in earlier:
            json["pattern"] = earlier["pattern"]
            lines.append(
                f"for {self._inputs_in_words(first)}, the wrong ones are: {json['pattern']}"
            )
        return self._result(json, json["note"], lines)
