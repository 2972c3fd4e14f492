"""Which node of tgdb's graph each of Inductor's nodes comes from, and which value it holds.

The program has a line for each node, and every traced node remembers its line. Values are matched
once, right after AOTAutograd, and from then on follow each replacement that a pass makes.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..tensors import DTYPES

_HELD = "tgdb_values"
_FRAME = re.compile(r'File "<graph \d+>", line (\d+), in ')


@dataclasses.dataclass
class Wanted:
    """A value of tgdb's graph."""

    name: str
    dtype: str
    shape: list[int]

    def fits(self, example: Any) -> bool:
        if not isinstance(example, torch.Tensor) or example.dtype not in DTYPES:
            return False
        sizes = zip(example.shape, self.shape)
        return (
            DTYPES[example.dtype] == self.dtype
            and example.dim() == len(self.shape)
            and all(not isinstance(size, int) or size == own for size, own in sizes)
        )


def held_by(node: Any) -> list[Wanted]:
    return list(node.meta.get(_HELD, []))


def hand_on(old: Any, new: Any) -> None:
    if isinstance(new, torch.fx.Node) and held_by(old):
        new.meta[_HELD] = held_by(new) + held_by(old)


class Provenance:
    def __init__(self, source: str, nodes: Sequence[Mapping[str, Any]]) -> None:
        marks = (re.search(r"  # node (\d+)$", line) for line in source.split("\n"))
        self.by_line = {number: int(mark[1]) for number, mark in enumerate(marks, 1) if mark}
        self.names = [str(node["name"]) for node in nodes]
        self.results = [[Wanted(*result) for result in node["results"]] for node in nodes]

    def owner(self, node: Any) -> int | None:
        """The innermost, for a node in a region."""
        lines = map(int, _FRAME.findall(node.meta.get("stack_trace") or "")[::-1])
        return next((self.by_line[line] for line in lines if line in self.by_line), None)

    def is_ours(self, graph: Any) -> bool:
        """Inductor also runs its passes on the graphs of its own patterns."""
        return any(self.owner(node) is not None for node in graph.nodes)

    def match_values(self, graph: Any) -> None:
        """An op's result is the last of its nodes that fits it and that something else reads."""
        exported: dict[int, list[Any]] = {}
        for node in graph.nodes:
            owner = self.owner(node) if node.op == "call_function" else None
            if owner is not None and any(
                user.op == "output" or self.owner(user) != owner for user in node.users
            ):
                exported.setdefault(owner, []).append(node)
        for owner, nodes in exported.items():
            for wanted in self.results[owner]:
                fitting = [node for node in nodes if wanted.fits(node.meta.get("val"))]
                has_twin = any(
                    other is not wanted
                    and (other.dtype, other.shape) == (wanted.dtype, wanted.shape)
                    for other in self.results[owner]
                )
                if fitting and not has_twin:
                    fitting[-1].meta[_HELD] = [wanted]
