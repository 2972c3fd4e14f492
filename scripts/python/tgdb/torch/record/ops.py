"""What the log needs to know of an op, found once from its schema."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Sequence
from typing import Any

import torch

from ..tensors import leaves
from .screen import tensors_in

_ALIASES = ("_unsafe_view", "set_", "resize_", "record_stream", "is_pinned", "_local_scalar_dense")
_OVERWRITES = re.compile(
    r"_?(foreach_)?(copy|fill|zero|uniform|normal|bernoulli|random|exponential)_"
)
_HAS_WORKSPACE = re.compile(r"(?!.*backward).*(attention|cudnn|rnn|embedding_bag|ctc_loss)")


class Role(enum.Enum):
    NONE = enum.auto()
    ALLOCATES = enum.auto()
    IMPORTS = enum.auto()  # numbers from Python or NumPy
    COMPUTES = enum.auto()


def _role_of(op: Any, name: str) -> Role:
    if name in ("lift_fresh", "lift_fresh_copy"):
        return Role.IMPORTS
    if re.match(r"(new_)?empty", name):
        return Role.ALLOCATES
    is_alias = op.is_view or name in _ALIASES or torch.Tag.inplace_view in op.tags
    return Role.NONE if is_alias or op.namespace in ("profiler", "prim") else Role.COMPUTES


class Op:
    def __init__(self, op: Any) -> None:
        """A higher-order op has no schema."""
        is_plain = isinstance(op, torch._ops.OpOverload)
        own = op._opname if is_plain else op.__name__
        self.op, self.is_foreign = op, not is_plain or op.namespace != "aten"
        self.name = f"{op.namespace}.{own}" if is_plain and self.is_foreign else own
        self.role = _role_of(op, own) if is_plain else Role.COMPUTES
        arguments = op._schema.arguments if is_plain else []
        self.names = [x.name for x in arguments]
        self.written = [x.name for x in arguments if x.alias_info and x.alias_info.is_write]
        self.unread = [x.name for x in arguments if x.is_out]
        self.unread += self.written if _OVERWRITES.fullmatch(own) else []
        self.may_draw = is_plain and torch.Tag.nondeterministic_seeded in op.tags
        self.is_each = own.startswith("_foreach_")  # its results do not depend on each other
        self.is_copy = own in ("_to_copy", "_pin_memory")
        self.has_workspace = bool(_HAS_WORKSPACE.match(own))  # whose contents mean nothing
        self.numbers = [
            x.name for x in arguments if re.search("Tensor|number|float", str(x.type))
        ]  # unlike sizes and dims

    def bind(self, args: Sequence[Any], keywords: dict[str, Any]) -> dict[Any, Any]:
        return dict(zip(self.names or range(len(args)), args), **keywords)

    def kind(self, given: dict[str, Any]) -> str:
        rates = [given.get(name) for name in ("dropout_p", "dropout") if name in self.names]
        if self.may_draw and all(rates):
            return "random"
        return "foreign" if self.is_foreign else "op"

    def scalars(self, given: dict[str, Any], place: int | None = None) -> float:
        """Of a `_foreach_` op, for the result with that place."""
        total = 0.0
        for weight, name in enumerate(self.numbers, 1):
            value: Any = given.get(name)
            listed = value if type(value) is list else [value]
            for x in listed if place is None or len(listed) == 1 else listed[place : place + 1]:
                if type(x) in (float, int) and abs(x) < 1e30:
                    total += weight * x
        return total

    def read(self, given: dict[str, Any]) -> list[Any]:
        return tensors_in([x for name, x in given.items() if name not in self.unread])

    def results(self, returned: Any, given: dict[str, Any]) -> list[Any]:
        """A result that was not asked for is None."""
        found = (
            []
            if returned is None
            else [x if torch.is_tensor(x) else None for x in leaves(returned)]
        )
        for name in self.written:
            found += [x for x in tensors_in(given.get(name)) if all(x is not y for y in found)]
        return found

    def run(self, args: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
        results = self.results(self.op(*args, **keywords), self.bind(args, keywords))
        return self.meaningful(results)

    def meaningful(self, results: list[Any]) -> list[Any]:
        return [x for x in (results[:1] if self.has_workspace else results) if x is not None]


described = functools.cache(Op)
