"""Makes the repro: the program's main file, with a check of one call, less what that does not need.

core/step/rerun.c runs this in a Python of its own, and core/format/python/excerpt_check.py is the
check.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import UnavailableError, headline
from ..execute import import_compiler
from . import statements
from .trials import Outcome, Trials

_SECONDS_FOR_CUTS = 45
_GROSS, _FINE, _FINEST = 0.1, 1e-3, 1e-5  # errors, as shares of a value's size
_IS_COARSE = re.compile(r"autocast|float16|half|tf32|matmul_precision|fp32_precision")
_IS_SETTING = re.compile(r"TORCH(INDUCTOR|DYNAMO)_(?!.*(CACHE|DIR|THREADS))")


@dataclasses.dataclass
class Excerpt:
    check: str  # a sentence on how the repro fared, or on why there is none
    text: str | None = None
    code: str | None = None  # the user's part of the text
    verified: bool = False
    lines: int = 0  # of the user's code
    lines_before: int = 0
    trials: int = 0


@dataclasses.dataclass
class _Candidate:
    tree: ast.Module
    function: str
    call: int
    phase: str
    tolerance: float

    @property
    def code(self) -> str:
        return ast.unparse(self.tree)

    def text(self, check: str) -> str:
        """Python wants an import from __future__ before all else."""
        futures = [node for node in self.tree.body if statements.is_future(node)]
        settings = {k: v for k, v in os.environ.items() if _IS_SETTING.match(k) and "/" not in v}
        parts = [
            '"""Fails while torch.compile changes what a call does. The program is at the end."""',
            *map(ast.unparse, futures),
            *[f"import os\n\nos.environ.update({settings!r})"] * bool(settings),
            check.strip(),
            f"check_call({self.function!r}, {self.call}, {self.phase!r}, {self.tolerance})",
            ast.unparse(statements.without(self.tree, futures)),
        ]
        return "\n\n\n".join(parts) + "\n"


def _read_program(process: dict[str, Any]) -> ast.Module:
    if not process.get("file"):
        raise UnavailableError("the command does not start from one file of the user's")
    tree = ast.parse(Path(process["file"]).read_bytes())
    if process["arguments"]:
        tree.body[:0] = ast.parse(f"import sys\nsys.argv[1:] = {process['arguments']!r}").body
    return statements.fit_to_post(tree)


def _read_test(name: str) -> ast.Module:
    """The name is as `tests/test_model.py::test_step (call)`."""
    found = re.fullmatch(r"(.+\.py)::(\w+) \(call\)", name)
    if not found:
        raise UnavailableError("its test is not a plain function")
    tree = ast.parse(Path(found[1]).read_bytes())
    tree.body += ast.parse(f"{found[2]}()").body
    return statements.fit_to_post(tree)


def _import_ahead(tree: ast.Module) -> None:
    import_compiler()
    for line in statements.imports_of(tree):
        with contextlib.suppress(Exception):
            exec(line, {})


class _Cutter:
    def __init__(self, request: dict[str, Any], folder: Path) -> None:
        self.request, self.trials = request, Trials(folder, request["timeout"])
        self.tried: set[str] = set()
        self.whole, self.first = (offer := self._offered_failure()) or self._first_failure()
        self.is_offered = offer is not None
        self.best, self.deadline = self.whole, time.monotonic() + _SECONDS_FOR_CUTS

    def _run(self, candidate: _Candidate, is_fresh: bool = False, **variables: str) -> Outcome:
        return self.trials.run(candidate.text(self.request["check"]), is_fresh, **variables)

    def _checks(self, tree: ast.Module) -> Iterator[_Candidate]:
        """A gross error is looked for first, wherever rounding may pass for a fine one."""
        site, is_exact = self.request["site"], self.request["has_only_full_precision"]
        may_round = self.request["has_halves"] or _IS_COARSE.search(ast.unparse(tree))
        for tolerance in (
            [_GROSS, *[_FINE] * is_exact] if may_round else [_FINE, *[_FINEST] * is_exact]
        ):
            for phase in dict.fromkeys([site["phase"], "backward"]):
                yield _Candidate(tree, site["function"], site["ordinal"], phase, tolerance)

    def _offered_failure(self) -> tuple[_Candidate, Outcome] | None:
        """The program may have written a short one of its own, around one of its ops."""
        if not (offer := self.request["program"]):
            return None
        tree = statements.fit_to_post(ast.parse(offer["text"]))
        _import_ahead(tree)
        outcome = self._run(candidate := _Candidate(tree, offer["function"], 1, "forward", _FINE))
        return (candidate, outcome) if outcome.symptom else None

    def _first_failure(self) -> tuple[_Candidate, Outcome]:
        test = self.request["site"]["test"]
        tree = _read_test(test) if test else _read_program(self.request["process"] or {})
        _import_ahead(tree)
        ending = ""
        for candidate in self._checks(tree):
            outcome = self._run(candidate)
            if outcome.is_like(self.request["cause"]):
                return candidate, outcome
            if candidate.phase == self.request["site"]["phase"]:
                ending = outcome.ending
                if not outcome.passes:
                    break
        raise UnavailableError(f"run alone, its main file does not show the failure ({ending})")

    def _try(self, tree: ast.Module) -> bool:
        """What is gone may have made an earlier call, so the failing one may have moved up."""
        code = ast.unparse(tree)
        if code in self.tried or code == self.best.code or time.monotonic() > self.deadline:
            return False
        self.tried.add(code)
        for call in dict.fromkeys([self.best.call, max(self.best.call - 1, 1), 1]):
            candidate = dataclasses.replace(self.best, tree=tree, call=call)
            outcome = self._run(candidate)
            if outcome.symptom == self.first.symptom:
                self.best = candidate
                return True
            if not outcome.misses_the_call:
                break
        return False

    def _try_without(self, dropped: list[ast.stmt]) -> bool:
        dropped = list(filter(statements.may_be_tried_without, dropped))
        smaller = statements.without(self.best.tree, dropped)
        return not statements.loses_a_name(self.best.tree, smaller) and self._try(smaller)

    def _cut_block(self, place: int) -> None:
        """Offers ever shorter runs of its statements, the last first."""

        def block() -> list[ast.stmt]:
            return list(statements.blocks_of(self.best.tree))[place]

        run = len(block())
        while run := run // 2:
            end = len(block())
            while end > 0 and time.monotonic() < self.deadline:
                self._try_without(block()[max(end - run, 0) : end])
                end -= run

    def cut(self) -> None:
        self.trials.timeout = min(self.trials.timeout, 3 * self.first.seconds + 10)
        self._try(statements.without_unused(self.best.tree))
        place = 0
        while place < len(list(statements.blocks_of(self.best.tree))):
            self._cut_block(place)
            place += 1
        self.deadline = time.monotonic() + 1
        self._try(statements.without_unused(self.best.tree))
        self.trials.timeout = self.request["timeout"]

    def verify(self) -> Excerpt:
        """Only a fresh Python shows whether an import is needed for its effects."""
        lean = dataclasses.replace(
            self.best, tree=statements.without_unused_imports(self.best.tree)
        )
        for candidate in {x.code: x for x in (lean, self.best)}.values():
            outcome = self._run(candidate, is_fresh=True)
            if outcome.symptom == self.first.symptom:
                break
        else:
            raise UnavailableError(f"a fresh Python does not show the failure ({outcome.ending})")
        if not (control := self._run(candidate, TORCHDYNAMO_DISABLE="1")).passes:
            raise UnavailableError(f"its check does not pass uncompiled either ({control.ending})")
        ending = outcome.symptom if outcome.status < 0 else outcome.ending.removeprefix("FAILED: ")
        return Excerpt(
            f"repro.py is a part of the program's own code. It was run, and fails: {ending}",
            candidate.text(self.request["check"]),
            candidate.code,
            verified=True,
            lines=len(candidate.code.splitlines()),
            lines_before=len(self.whole.code.splitlines()),
            trials=self.trials.count,
        )


def main(folder: str, request: str) -> None:
    sys.dont_write_bytecode = True
    try:
        cutter = _Cutter(json.loads(request), Path(folder).resolve())
        if not cutter.is_offered:
            cutter.cut()
        excerpt = cutter.verify()
    except (UnavailableError, OSError, SyntaxError) as error:
        why = str(error) if isinstance(error, UnavailableError) else headline(error)
        excerpt = Excerpt(f"There is no standalone repro: no graph shows the failure, and {why}.")
    (Path(folder) / "excerpt.json").write_text(json.dumps(vars(excerpt)))
