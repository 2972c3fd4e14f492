"""Whether one of eager's ops was right. It runs again in f64, and a doubt goes to the judge."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from ...live.link import settings
from ..live.context import aside
from ..tensors import leaves
from .budget import Budget

_SLACK = 64  # roundings
_MOST_ELEMENTS = 1 << 26

Results = Callable[[Sequence[Any], dict[str, Any]], list[Any]]


_budget = Budget(free_seconds=2, share=0.2)


def _widened(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.float64 if x.is_floating_point() else x.dtype, copy=True)


def _shaken(x: torch.Tensor) -> torch.Tensor:
    """By about one rounding, without a draw from the program's generator."""
    if not x.is_floating_point():
        return x.clone()
    swings = torch.arange(x.numel(), dtype=torch.float64, device=x.device).square_().sin_()
    return x.double() * (1 + torch.finfo(x.dtype).eps * swings.view(x.shape))


def _apart(got: torch.Tensor, exact: torch.Tensor) -> tuple[float, float]:
    """Relative to `exact`: the whole error, and the largest of one element."""
    if not got.numel():
        return 0, 0
    agree = (got == exact.to(got.dtype)) & ~got.isfinite() | (got.isnan() & exact.isnan())
    error, exact = (got - exact).masked_fill_(agree, 0), exact.masked_fill(agree, 0)
    sizes = torch.stack([error.norm(), error.abs().max(), exact.norm(), exact.abs().max()]).tolist()
    return sizes[0] / max(sizes[2], 1e-300), sizes[1] / max(sizes[3], 1e-300)


class Screen:
    """Made before the op runs, since that may overwrite its operands."""

    def __init__(self, results: Results, args: Sequence[Any], keywords: dict[str, Any]) -> None:
        self.results = results
        self.given = tree_map_only(torch.Tensor, torch.clone, (args, keywords))
        self.roundings: list[float | None] = []  # of each result, unless it is in doubt
        self.finding: dict[str, Any] | None = None

    @staticmethod
    def is_affordable(tensors: Sequence[torch.Tensor]) -> bool:
        return _budget.is_left() and sum(x.numel() for x in tensors) <= _MOST_ELEMENTS

    def _run(self, prepare: Callable[[torch.Tensor], torch.Tensor]) -> list[Any]:
        return self.results(*tree_map_only(torch.Tensor, prepare, self.given))

    def _is_near(self, got: list[Any]) -> bool:
        exact = self._run(_widened)
        own = [k for k, x in enumerate(got) if x.is_floating_point()]
        errors = {k: _apart(got[k], exact[k]) for k in own}
        self.roundings = [errors[k][0] if k in errors else None for k in range(len(got))]
        far = [k for k in own if not errors[k][1] <= _SLACK * torch.finfo(got[k].dtype).eps]
        moved = self._run(_shaken) if far else []
        return all(errors[k][1] <= _SLACK * _apart(moved[k], exact[k])[1] for k in far)

    def _ask_judge(self, got: list[Any], label: str) -> str:
        flat, form = tree_flatten(self.given)
        places = [place for place, x in enumerate(flat) if torch.is_tensor(x)]
        inputs = [flat[place].detach().contiguous() for place in places]

        def op(*tensors: torch.Tensor) -> list[Any]:
            own = dict(zip(places, tensors))
            given = [own[k].clone() if k in own else x for k, x in enumerate(flat)]
            return self.results(*tree_unflatten(given, form))

        truth = importlib.import_module("tgdb.torch.check.truth").Truth(op, inputs, got[0].dtype)
        found = truth.judge([x.detach().contiguous() for x in got])
        if found["verdict"] == "bug":
            self.finding = {"result": found.get("result") or 0, "graph": _save(op, inputs, label)}
        return str(found["verdict"])

    def judge(self, got: list[Any], label: str, insists: bool) -> None:
        """If it `insists`, the judge sees even a result that is near."""
        is_right = False
        with _budget.spending(), contextlib.suppress(Exception):  # many kernels have no f64
            is_right = self._is_near(got)
        if insists or (self.roundings and not is_right):
            with _budget.spending(), contextlib.suppress(Exception):
                is_right = aside(lambda: self._ask_judge(got, label)) in ("exact", "noise")
        self.roundings = (self.roundings or [0.0] * len(got)) if is_right else []


def _save(op: Callable[..., Any], inputs: list[torch.Tensor], label: str) -> str | None:
    """The first wrong op of a run, with its operands in full."""
    path = Path(settings().recording or "", "op.tg")
    if path.exists():
        return None
    names = [f"input{place}" for place in range(len(inputs))]
    capture = importlib.import_module("tgdb.torch.read.capture").Capture
    write = importlib.import_module("tgdb.torch.read.writer").write_graph
    write(capture(op, inputs, names, label, [set() for _ in inputs]), path)
    return path.name


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    return [x for x in leaves(value) if isinstance(x, torch.Tensor)]
