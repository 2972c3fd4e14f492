"""One op with its operands, and the table of what spells each kind."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ...errors import UnavailableError
from .. import syntax
from ..types import TensorType, dense_array, tensor_type
from .tensor import Tensor, Writer

Results = Tensor | Sequence[Tensor]
SPELLINGS: dict[str, Callable[[Call], Results]] = {}
ELEMENTWISE: set[str] = set()


def spells(names: str, is_elementwise: bool = False) -> Callable[[Any], Any]:
    """A name without a dialect is StableHLO's."""

    def register(function: Any) -> Any:
        for name in (x if "." in x else f"stablehlo.{x}" for x in names.split()):
            SPELLINGS[name] = function
            ELEMENTWISE.update([name] * is_elementwise)
        return function

    return register


def _integers(text: str) -> list[int]:
    return [int(x) for x in re.findall(r"-?\d+", text)]


@dataclasses.dataclass
class Call:
    op: syntax.Op
    x: list[Tensor]
    writer: Writer
    # Spells a region on these arguments. If the last is true, on all their elements at once.
    run: Callable[[syntax.Block, Sequence[Tensor], bool], list[Tensor]]

    @property
    def kind(self) -> str:
        return self.op.name.partition(".")[2]

    @property
    def result(self) -> TensorType:
        return tensor_type(self.op.results[0].type)

    def refuse(self, what: str) -> NoReturn:
        raise UnavailableError(f"tgdb cannot read {self.op.name} {what}")

    def integer(self, name: str, default: int = 0) -> int:
        return _integers(self.op.attributes.get(name, str(default)))[0]

    def integers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        """A matrix is given row by row."""
        text = self.op.attributes.get(name)
        if text is None:
            return list(default)
        if text.startswith("dense<"):
            return [int(x) for x in dense_array(text).flat]
        return _integers(text.partition(":")[2].replace("true", "1").replace("false", "0"))

    def flag(self, name: str) -> bool:
        return self.op.attributes.get(name) == "true"

    def word(self, name: str) -> str:
        """Of an enum."""
        return self.op.attributes.get(name, "").rpartition(" ")[2].rstrip(">")

    def fields(self, name: str) -> dict[str, str]:
        return syntax.entries(self.op.attributes.get(name, "").partition("<")[2][:-1])

    def dims(self, name: str, *fields: str) -> list[list[int]]:
        own = self.fields(name)
        return [_integers(own.get(field, "")) for field in fields]

    def known(self, place: int) -> list[int]:
        """An operand that gives sizes."""
        if self.x[place].known is None:
            self.refuse("with sizes that are not constant")
        return [int(x) for x in self.x[place].known.flat]

    def combine(self, *arguments: Tensor, region: int = 0) -> list[Tensor]:
        """Applies a region on scalars to all elements. Its types may be wider than theirs."""
        block = self.op.regions[region]
        given = [x.to(tensor_type(own.type).element) for x, own in zip(arguments, block.arguments)]
        shape = max((x.shape for x in arguments), key=len)
        return [x if x.rank else x.expand(shape) for x in self.run(block, given, True)]

    def combiner(self, region: int = 0) -> str | None:
        """The kind of op, if that is all that the region applies to its two arguments."""
        block = self.op.regions[region]
        first, returned = block.ops[0], block.ops[-1].operands
        is_alone = len(block.ops) == 2 and returned == first.results and len(block.arguments) == 2
        return (
            first.name.partition(".")[2]
            if is_alone and {*first.operands} == {*block.arguments}
            else None
        )
