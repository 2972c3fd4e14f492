"""What a compiler implements to be a target of tgdb; docs/compilers.md has an example."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import CrashError, InputError, UnavailableError
from .graph import Graph, Node, Size, Value

__all__ = ["CrashError", "Format", "Graph", "InputError", "Node", "Size", "Stage", "Target"]
__all__ += ["UnavailableError", "Value"]


@dataclasses.dataclass
class Stage:
    """The program after a pass. A line that ends in `  # NAME` comes from that source node."""

    name: str
    text: str


class Guest:
    """Takes graphs. tgdb spells each op that it declines in the basic ops."""

    ops: Collection[str] | None = None  # those that it takes as they are written; None is all
    basic_ops: Collection[str] = ()  # those that it takes only in the forms that tgdb spells
    reads_mlir = False  # then `graph.mlir` has the graph in the torch dialect

    def takes(self, node: Node) -> bool:
        """Inputs have no data yet. A scalar that is not a literal is passed as a tensor."""
        has_scalar = any(value.is_scalar for value in [*node.operands, *node.results])
        is_plain = self.reads_mlir or not has_scalar or node.op == "scalar_tensor"
        return is_plain and (self.ops is None or node.op in self.ops)


class Target(Guest):
    """Only `run` is needed. An exception from it is a `crash`, but for tgdb's own three."""

    variant = ""  # what follows the name and a colon in --on

    def describe(self) -> str:
        """Its version, for reports."""
        return type(self).__name__

    def run(self, graph: Graph, switched_off: Collection[str]) -> Sequence[Any]:
        """Gives an array for each output."""
        raise NotImplementedError

    def stages(self, graph: Graph) -> Iterable[Stage]:
        """For `next`, `list` and `changes`. The last is what `lower` prints."""
        return []

    def switches(self, graph: Graph) -> Mapping[str, Sequence[str]]:
        """For `bisect`: by layer, the milder first, the names of what can be switched off."""
        return {}

    def spell_switch(self, switched_off: Collection[str]) -> str:
        """How a user of the compiler would do that."""
        return f"switch off {', '.join(switched_off)}"


class Format(Guest):
    """A kind of file."""

    def read(self, path: Path, settings: Mapping[str, str], destination: Path) -> list[str]:
        """Writes a .tg file, and gives notes for the user."""
        raise NotImplementedError

    def write(self, graph: Graph, path: Path) -> Path | None:
        """Gives the path of a second file, if the data needs one."""
        raise NotImplementedError
