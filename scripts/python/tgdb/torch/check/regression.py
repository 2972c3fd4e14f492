"""The text of a test that shows a failure. It needs only PyTorch, where that can show it."""

from __future__ import annotations

import contextlib
import math
import re
import sys
from collections.abc import Sequence
from typing import Any

import torch

from .assumptions import GRADIENT
from .recipes import SOURCES, Placed
from .subject import Function, keeping_buffers, name_of
from .trial import Kind, Outcome, Trial

_MOST_ELEMENTS = 1 << 16  # that are written out
_IMPORTS = {
    "runpy.": "import runpy",
    "tgdb.": "import tgdb",
    "torch.": "import torch",
    "tree_leaves(": "from torch.utils._pytree import tree_leaves",
}


def import_lines(function: Function, role: str) -> list[str]:
    """Lines that bind a function to the name of its role, or else ask the user to."""
    owner = getattr(function, "__self__", None)
    is_apply = isinstance(owner, type) and issubclass(owner, torch.autograd.Function)
    named: Any = owner if is_apply else function
    module, name = getattr(named, "__module__", None), getattr(named, "__name__", "")
    if module and module != "__main__" and getattr(sys.modules.get(module), name, None) is named:
        return [f"from {module} import {name}", f"{role} = {name}{'.apply' * is_apply}"]
    return [f"# Define `{role}` above this test."]


class _Text(str):
    """Stands for itself inside the text of a list or a dict."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    is_odd = isinstance(value, float) and not math.isfinite(value)
    return f'float("{value}")' if is_odd else repr(value)


def _tensor_lines(name: str, placed: Placed, expressions: Sequence[str], seed: int) -> list[str]:
    x = placed.values
    if expressions[0] in (SOURCES["normal"], SOURCES["uniform"]):
        lines = [f"shape, generator = {list(x.shape)}, torch.Generator().manual_seed({seed})"]
        lines += [f"x = {expression}" for expression in expressions]
    elif x.numel() <= _MOST_ELEMENTS:
        lines = [f"x = torch.tensor({_literal(x.tolist())}, dtype={x.dtype}).view({list(x.shape)})"]
    else:
        lines = [f"x = ...  # your own data, cut or repeated to {list(x.shape)}"]
    place = f'dtype={x.dtype}, device="{x.device}"'
    if placed.is_plain():
        return [*lines, f"{name} = x.to({place})"]
    layout = f"{list(x.shape)}, {list(placed.strides)}, {placed.offset}"
    index = ", ".join(":" if stride else ":1" for stride in placed.strides) or "..."
    lines.append(f"{name} = torch.zeros({placed.extent()}, {place}).as_strided({layout})")
    return [*lines, f"{name}[{index}] = x[{index}].to({name})"]


class _Writer:
    def __init__(self, trial: Trial, outcome: Outcome) -> None:
        self.trial, self.outcome, self.subject = trial, outcome, trial.subject
        self.variables = [
            re.sub(r"\W+", "_", name).strip("_") + "_in" for name in self.subject.names
        ]

    def _inputs(self) -> list[str]:
        trial, lines = self.trial, []
        for place in self.subject.tensors():
            expressions = trial.maker.expressions(trial.recipe, place)
            seed, name = trial.maker.seed(trial.recipe, place), self.variables[place]
            lines += _tensor_lines(name, trial.inputs[place], expressions, seed)
            lines += [f"{name}.requires_grad_()"] * (place in trial.plan.trained)
        return lines

    def _arguments(self) -> dict[str, Any]:
        pairs = zip(self.variables, self.trial.inputs)
        return self.subject.arguments([_Text(k) if isinstance(x, Placed) else x for k, x in pairs])

    def _call(self) -> str:
        items = enumerate(self._arguments().items())
        words = [
            repr(x) if k < self.subject.positional else f"{name}={x!r}" for k, (name, x) in items
        ]
        return f"results = tree_leaves(kernel({', '.join(words)}))"

    def _backward(self) -> list[str]:
        lines = []
        for number, placed in self.trial.gradients.items():
            seed = self.trial.maker.seed(self.trial.recipe, 999 - number)
            lines += _tensor_lines(f"gradient{number}", placed, [SOURCES["normal"]], seed)
        results = [_Text(f"results[{k}]") for k in self.trial.gradients]
        gradients = [_Text(f"gradient{k}") for k in self.trial.gradients]
        return [*lines, f"torch.autograd.backward({results}, {gradients})"] if results else []

    def _wrong_tensor(self) -> str:
        name = str(self.outcome.result)
        if found := re.fullmatch(r"the result|result (\d+)", name):
            return f"results[{found[1] or 0}]"
        own = name.removeprefix("the gradient of ").removesuffix(" after the call")
        is_input = own in self.subject.names
        tensor = (
            self.variables[self.subject.names.index(own)]
            if is_input
            else f"kernel.get_parameter({own!r})"
        )
        return f"{tensor}.grad" if name.startswith("the gradient") else tensor

    def plain(self) -> list[str] | None:
        kind, running = self.outcome.kind, [self._call(), *self._backward()]
        if self.trial.recipe.moves_parameters or self.outcome.tuning.taken:
            return None
        if kind in (Kind.CRASH, Kind.REFUSED):
            return [*self._inputs(), *running]
        if kind is Kind.CHANGED_INPUT and self.outcome.result != GRADIENT:
            x = self._wrong_tensor()
            return [
                *self._inputs(),
                f"before = {x}.clone()",
                *running,
                f"assert torch.equal({x}, before)",
            ]
        worst = self.outcome.judgement.get("worst", {})
        if not all(type(worst.get(key)) in (int, float) for key in ("expected", "bound")):
            return None
        got = f"{self._wrong_tensor()}[{', '.join(map(str, worst['index'])) or '()'}].item()"
        exact = f"exact, allowed = {worst['expected']!r}, {worst['bound']:.3g}  # by rounding"
        check = 'assert abs(got - exact) <= allowed, f"it gives {got}, where {exact} is right"'
        return [*self._inputs(), *running, f"got = {got}", exact, check]

    def with_tgdb(self) -> list[str]:
        arguments = self._arguments()
        inputs = list(arguments.values()) if self.subject.positional else arguments
        assumed = [x for x in self.trial.maker.assumptions.given if isinstance(x, str)]
        assume = f", assume={assumed!r}" if assumed else ""
        check = f"tgdb.assert_correct(kernel, reference, {inputs!r}{assume})"
        return [*self.setup("reference"), *self._inputs(), check]

    def setup(self, role: str) -> list[str]:
        return self.subject.setup(role, self.trial.maker.settings(self.trial.recipe))


def _as_test(name: str, lines: Sequence[str]) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    head = "".join(f"{line}\n" for word, line in _IMPORTS.items() if word in body)
    return f"{head}\n\ndef {name}():\n{body}"


def _shows_it(trial: Trial, lines: Sequence[str]) -> bool:
    """Without tgdb's poison and margins, a fault may well stay hidden."""
    names: dict[str, Any] = {"kernel": trial.pair.kernel}
    with contextlib.suppress(Exception), keeping_buffers(trial.pair.kernel), torch.enable_grad():
        exec(_as_test("test", lines), names)
        try:
            names["test"]()
        except AssertionError:
            return True
    return False


def test_for(trial: Trial, outcome: Outcome) -> str:
    words = re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name_of(trial.pair.kernel))
    writer = _Writer(trial, outcome)
    lines = None if outcome.has_poison or trial.plan.parameters else writer.plain()
    if not lines or not (outcome.kind in (Kind.CRASH, Kind.REFUSED) or _shows_it(trial, lines)):
        lines = writer.with_tgdb()
    name = "_".join(["test", *words]).lower()
    test = _as_test(name, [*writer.setup("kernel"), *lines])
    return f'{test}\n\nif __name__ == "__main__":\n    {name}()\n'
