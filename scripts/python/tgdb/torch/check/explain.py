"""The result of a check, as JSON and in words."""

from __future__ import annotations

import re

from ...live.link import Header
from ...result import Result, blank_json, element_lines, explained
from ..tensors import dtype_name
from .journal import Journal
from .recipes import LAYOUTS, VALUES, Recipe
from .subject import name_of
from .trial import Kind, Outcome

_VERDICTS = {Kind.CRASH: "crash", Kind.REFUSED: "crash", Kind.TF32: "precision"}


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
        varies = any(x.varies for x in self.judged.values())
        json = blank_json(verdict, self.name, len(self.judged), varies, judgement)
        return json | {"refused": self._refused()}

    def of_pass(self, own: Outcome) -> Result:
        unsure = {
            x.note: self._inputs_in_words(recipe)
            for recipe, x in reversed(self.journal.outcomes.items())
            if x.kind is Kind.UNSURE
        }
        if unsure := unsure | ({} if own.is_judged() else {own.note: "the given inputs"}):
            json = self._json("unsure", {})
            json["unchecked"] = [{"what": what, "why": why} for why, what in unsure.items()]
            return explained(json, "nothing wrong was found, but not everything was checked", [])
        is_exact = all(x.judgement.get("verdict") == "exact" for x in self.judged.values())
        json = self._json("exact" if is_exact else "noise", own.judgement)
        has_gradients = self.subject.has_gradients()
        configs = max(x.tuning.count for x in self.judged.values())
        what = f"{len(self.judged)} input{'s' * (len(self.judged) > 1)}"
        what += ", with its gradients" * has_gradients + f", in {configs} configurations" * (
            configs > 1
        )
        agreement = "gives the exact result" if is_exact else "is right, within rounding,"
        return explained(json, f"{self.name} {agreement} on {what}", [])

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
            lines += element_lines(str(outcome.result), json["worst"])
        if outcome.has_poison:
            lines.append("it holds memory that nothing has written, or that lies outside an input")
        lines += [f"it needs: {need}" for need in needs]
        earlier = self.journal.outcomes[first].judgement.get("worst", {})
        if first.sizes != smallest.sizes and "pattern" in earlier:
            json["pattern"] = earlier["pattern"]
            lines.append(
                f"for {self._inputs_in_words(first)}, the wrong ones are: {json['pattern']}"
            )
        return explained(json, json["note"], lines)
