"""What the translation of one node works with, and the table of translations."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...graph import Node, Size, Value
from ..storage import FLOATS, NARROW_FLOATS
from .builder import Builder, Tensor, need


@dataclasses.dataclass
class Call:
    b: Builder
    node: Node
    tensors: Mapping[Value, Tensor]

    def __getitem__(self, name: str) -> Any:
        return self.node.args[name]

    def get(self, name: str, default: Any = None) -> Any:
        value = self.node.args.get(name)
        return default if value is None else value

    @property
    def dtype(self) -> str:
        return self.node.results[0].dtype

    @property
    def shape(self) -> list[int]:
        return self.node.results[0].shape

    @property
    def is_float(self) -> bool:
        return self.dtype in FLOATS

    @property
    def first(self) -> Value:
        value = next(iter(self.node.args.values()))
        need(isinstance(value, Value))
        return self.node.operands[0]

    @property
    def rank(self) -> int:
        return len(self.first.shape)

    @property
    def x(self) -> Tensor:
        """The first argument, in its own dtype."""
        return self.tensors[self.first]

    def promoted(self, arg: Any, dtype: str | None = None) -> Tensor:
        """A value or a literal in the result's dtype. ATen does not always round to a half."""
        dtype = dtype or self.dtype
        if not isinstance(arg, Value):
            return self.b.literal(arg, dtype)
        need(arg.dtype == dtype or dtype not in NARROW_FLOATS)
        return self.b.cast(self.tensors[arg], dtype)

    def input(self, name: str = "self") -> Tensor:
        return self.promoted(self[name])

    def optional(self, name: str) -> Tensor | None:
        return None if self.get(name) is None else self.input(name)

    def axis(self, dim: int | None = None) -> int:
        """A dim of the first argument, from 0."""
        need(self.rank > 0)
        return int(self["dim"] if dim is None else dim) % self.rank

    def attribute(self, name: str) -> float:
        """ONNX holds those in f32."""
        number = self[name]
        need(not isinstance(number, (Size, complex)) and abs(number) < 1e38)
        need(self.dtype != "f64" or float(np.float32(number)) == number)
        return float(number)

    def per_dim(self, name: str, count: int) -> list[int]:
        """An argument for an attribute, of which one item may stand for all."""
        items = self[name]
        need(isinstance(items, list) and not any(isinstance(item, Size) for item in items))
        return list(items * count if len(items) == 1 else items)


Translation = Callable[[Call], Tensor | Sequence[Tensor]]
TRANSLATIONS: dict[str, Translation] = {}


def translates(*ops: str) -> Callable[[Translation], Translation]:
    def register(translation: Translation) -> Translation:
        TRANSLATIONS.update(dict.fromkeys(ops, translation))
        return translation

    return register
