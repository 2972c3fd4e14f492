"""What the import of one node works with, and the table of ops."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import helper

from ...arrays import dtype_name, numpy_dtype
from ...builder import graph
from ...builder.terms import Dim, Name, Type, Word
from ...errors import InputError, UnavailableError
from ..storage import FLOATS


@dataclasses.dataclass(eq=False)
class Tensor:
    dtype: str
    shape: list[int]  # at the present sizes
    wanted: str  # its name in the model
    name: Name | None = None  # one whose value is known gets it when an op needs it
    known: Any = None  # an array. Among sizes, it is one of objects: ints and Dims
    is_frozen: bool = False  # `known` holds only at the present sizes
    sources: frozenset[str] = frozenset()  # the integer inputs that it is computed from
    depends_on: frozenset[str] = frozenset()  # all the inputs that it is computed from
    slots: Any = (
        None  # if it is small: for each element, the number of the input's that it is, or -1
    )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype in FLOATS

    @property
    def has_dims(self) -> bool:
        is_of_objects = self.known is not None and self.known.dtype == object
        return is_of_objects and any(isinstance(item, Dim) for item in self.known.flat)

    @property
    def array(self) -> Any:
        return np.asarray(self.known, numpy_dtype(self.dtype))


def known_tensor(array: Any, wanted: str) -> Tensor:
    return Tensor(dtype_name(array.dtype), list(array.shape), wanted, known=array)


@dataclasses.dataclass
class Context:
    builder: graph.Builder
    has_symbols: bool = False
    has_found_sizes: bool = False  # in data. A shape may then be only a stand-in
    index_limits: dict[str, int] = dataclasses.field(default_factory=dict)  # by input
    frozen_by: list[str] = dataclasses.field(default_factory=list)  # ops that fix the sizes
    needed: "tuple[Call, int] | None" = None  # an input of a node, whose value was not known
    types: dict[Name, Type] = dataclasses.field(default_factory=dict)  # for regions that capture
    sizes: dict[Name, int] = dataclasses.field(default_factory=dict)  # those that sym_size gives
    folds_all: bool = False  # even the ops for which that is slow

    def call(self, wanted: str, op: str, *args: Any, count: int = 1, **keywords: Any) -> list[Name]:
        named = {key: self.argument(value) for key, value in keywords.items()}
        results = [Name(wanted) for _ in range(count)]
        return self.builder.add(graph.Call(results, op, self.argument(args), named))

    def argument(self, item: Any) -> Any:
        if isinstance(item, (list, tuple)):
            return [self.argument(inner) for inner in item]
        return self.name_of(item) if isinstance(item, Tensor) else item

    def name_of(self, x: Tensor) -> Name:
        if x.name is None and x.has_dims:
            items = [
                self.call(x.wanted, "full", [1], item, dtype=Word(x.dtype))[0]
                for item in x.known.flat
            ]
            joined = self.call(x.wanted, "cat", items)[0]
            x.name = self.call(x.wanted, "reshape", joined, x.shape)[0]
        elif x.name is None:
            x.name = self.builder.declare("const", x.wanted, x.array, Type(x.dtype, x.shape))
        self.types[x.name] = Type(x.dtype, x.shape)
        return x.name

    def shape_of(self, x: Tensor) -> list[int]:
        """Symbolic, where the model has symbols."""
        if not self.has_symbols or (x.known is not None and not x.is_frozen):
            return list(x.shape)
        names = [self.call(f"{x.wanted}_size", "sym_size", x, dim)[0] for dim in range(x.rank)]
        self.sizes.update(zip(names, x.shape))
        self.types.update(dict.fromkeys(names, Type("i64")))
        return [Dim(size, name) for size, name in zip(x.shape, names)]


def support(condition: object, what: str) -> None:
    if not condition:
        raise UnavailableError(f"tgdb cannot hold {what}")


class Call:
    def __init__(self, context: Context, node: Any, inputs: Sequence[Tensor | None], opset: int):
        self.context, self.node, self.inputs, self.opset = context, node, inputs, opset
        self.kind: str = node.op_type
        self.attributes = {own.name: helper.get_attribute_value(own) for own in node.attribute}
        self.results: list[Tensor | None] = []  # with the types that ONNX infers, if it can

    def __getitem__(self, place: int) -> Tensor:
        if (x := self.optional(place)) is None:
            raise InputError(f"it lacks input {place}")
        return x

    def optional(self, place: int) -> Tensor | None:
        return self.inputs[place] if place < len(self.inputs) else None

    @property
    def x(self) -> Tensor:
        return self[0]

    @property
    def result(self) -> Tensor:
        result = self.results[0]
        if result is None:
            raise UnavailableError("the shape of its result is known only at run time")
        return result

    @property
    def dtype(self) -> Word:
        return Word(self.result.dtype)

    def wants(self, place: int) -> bool:
        return place < len(self.node.output) and bool(self.node.output[place])

    def get(self, name: str, default: Any = None) -> Any:
        value = self.attributes.get(name, default)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def axis(self, default: int = 0) -> int:
        axis = int(self.get("axis", default))
        if not -self.x.rank <= axis < self.x.rank:
            raise InputError(f"its input has no axis {axis}")
        return axis % self.x.rank

    def numbers(self, place: int, attribute: str = "", default: Any = None) -> Any:
        """The flat values of an input that must be known. Older opsets have an attribute."""
        if (x := self.optional(place)) is None:
            return self.get(attribute, default)
        if x.known is None:
            self.context.needed = self, place
        support(x.known is not None, f"it unless {x.wanted!r} is known before the model runs")
        if x.is_frozen:
            self.freeze()
        return x.known.reshape(-1).tolist()

    def number(self, place: int, attribute: str = "", default: Any = None) -> Any:
        value = self.numbers(place, attribute, default)
        return value[0] if isinstance(value, list) else value

    def freeze(self) -> None:
        """Its translation holds only at the present sizes."""
        if self.context.has_symbols:
            self.context.frozen_by.append(self.kind)

    def sizes(self, x: Tensor) -> list[int]:
        return self.context.shape_of(x)

    def indices(self, x: Tensor, limit: int) -> Tensor:
        """Notes what the inputs behind them must stay below."""
        limits = self.context.index_limits
        for source in x.sources:
            limits[source] = min(limit, limits.get(source, limit))
        return x

    def ops(self, count: int, op: str, *args: Any, **keywords: Any) -> list[Name]:
        wanted = f"{self.node.output[0]}_{op}"
        return self.context.call(wanted, op, *args, count=count, **keywords)

    def op(self, op: str, *args: Any, **keywords: Any) -> Name:
        return self.ops(1, op, *args, **keywords)[0]

    def cast(self, x: Any, dtype: str) -> Any:
        is_there = isinstance(x, Tensor) and x.dtype == dtype
        return x if is_there else self.op("_to_copy", x, dtype=Word(dtype))

    def constant(self, values: Any, dtype: str) -> Tensor:
        return known_tensor(np.asarray(values, numpy_dtype(dtype)), f"{self.node.output[0]}_const")

    def reshaped(self, x: Any, *groups: Sequence[int]) -> Name:
        """Each group of sizes becomes one dim."""
        return self.op("reshape", x, [math.prod(group) for group in groups])


Reader = Callable[[Call], Any]  # gives a Name or a Tensor, or a list with one for each output
READERS: dict[str, Reader] = {}


def reads(*kinds: str) -> Callable[[Reader], Reader]:
    """An op outside the standard domain is written DOMAIN.OP."""

    def register(reader: Reader) -> Reader:
        READERS.update(dict.fromkeys(kinds, reader))
        return reader

    return register
