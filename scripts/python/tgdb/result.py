"""What `check` finds."""

from __future__ import annotations

import dataclasses
import math
import textwrap
from typing import Any

_MOST_REFUSALS = 5  # in the text


@dataclasses.dataclass(repr=False)
class Result:
    """`str` of it explains the verdict. It is true if the kernel has passed."""

    json: dict[str, Any]  # as `tgdb check --json` prints it
    text: str

    @property
    def verdict(self) -> str:
        """exact, noise, precision, unsure, bug or crash."""
        return str(self.json["verdict"])

    @property
    def needs(self) -> list[str]:
        return list(self.json["needs"])

    @property
    def refused(self) -> list[dict[str, Any]]:
        return list(self.json["refused"])

    @property
    def unchecked(self) -> list[dict[str, str]]:
        return list(self.json["unchecked"])

    @property
    def test(self) -> str | None:
        """After a finding, the text of a test that shows it."""
        test: str | None = self.json["test"]
        return test

    def __bool__(self) -> bool:
        return self.verdict in ("exact", "noise", "precision")

    def __repr__(self) -> str:
        return self.text


def _number(value: Any) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def element_lines(name: str, worst: dict[str, Any]) -> list[str]:
    wrong = f"{worst['wrong']} of {worst['count']} elements are wrong" if worst["count"] > 1 else ""
    wrong += f": {worst['pattern']}" if "pattern" in worst else ""
    error, bound = (
        f"{x:.3g}" if isinstance(x, float) else x for x in (worst["error"], worst["bound"])
    )
    is_finite = math.isfinite(float(worst["error"]))
    return [
        f"{name}{' at ' + str(worst['index']) if worst['index'] else ''}",
        f"  kernel  {_number(worst['got'])}",
        f"  exact   {_number(worst['expected'])}",
        *([f"  off by {error}, where rounding allows {bound}"] if is_finite else []),
        *([wrong] if wrong else []),
    ]


def blank_json(
    verdict: str, name: str, count: int, varies: bool, judgement: dict[str, Any]
) -> dict[str, Any]:
    """It has every key that `diff` has."""
    json: dict[str, Any] = dict.fromkeys(["node", "op", "side", "upheld", "note", "test"])
    json |= {"first_nan": None, "first_inf": None, "rules": [], "needs": [], "unchecked": []}
    json |= {"verdict": verdict, "on": "kernel", "against": "ref", "kernel": name}
    json |= {
        "varies": "kernel" if varies else None,
        "checked": {"functions": 1, "calls": count, "kernels": 1},
    }
    return json | {key: judgement[key] for key in ("worst", "could_miss") if key in judgement}


def explained(json: dict[str, Any], headline: str, lines: list[str]) -> Result:
    if json["varies"]:
        lines.append("its result varies from run to run")
    for one in json["refused"][: _MOST_REFUSALS if json["verdict"] != "crash" else 0]:
        others = f" and {one['count'] - 1} more" if one["count"] > 1 else ""
        lines.append(f"it refused {one['what']}{others}, with {one['why']}")
    lines += [f"not checked: {x['what']}: {x['why']}" for x in json["unchecked"]]
    text = "\n  ".join([f"{json['verdict']}: {headline}", *lines])
    test = f"\n\nThis test shows it:\n\n{textwrap.indent(json['test'] or '', '    ')}"
    return Result(json, text + test.rstrip() * bool(json["test"]))
