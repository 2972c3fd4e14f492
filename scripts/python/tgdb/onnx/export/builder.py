"""Collects the nodes and initializers of an ONNX graph."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import helper

from ...arrays import numpy_dtype
from ...dtypes import DTYPES
from ...graph import Size
from ..storage import CODES, FLOATS, NARROW_FLOATS
from .kernels import computing_dtype, schema_of

_TESTS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_TESTS |= {"And", "Or", "Xor"}
_MOVES = {"Reshape", "Transpose", "Squeeze", "Unsqueeze", "Expand", "Slice", "Split", "Concat"}
_MOVES |= {"Gather", "GatherElements", "ScatterElements", "Tile", "Pad", "Where", "Identity"}
_CHOICES = {"Max", "Min", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "TopK", "MaxPool"}
_EXACT = _TESTS | _MOVES | _CHOICES | {"Shape", "NonZero", "Trilu"}
# These keep moderate numbers finite.
_TAME = _EXACT | {"Add", "Sub", "Mul", "Neg", "Abs", "Relu", "LeakyRelu", "PRelu", "Clip", "Tanh"}
_TAME |= {"Sigmoid", "HardSigmoid", "HardSwish", "Gelu", "Erf", "Softmax", "MatMul", "Gemm"}
_TAME |= {"Conv", "ConvTranspose", "AveragePool", "GlobalAveragePool", "Resize", "ReduceSum"}
_TAME |= {"BatchNormalization", "LayerNormalization", "InstanceNormalization"}
_MODERATE = 6e4


class DeclinedError(Exception):
    """ONNX has no form of this node that means what ATen's does."""


def need(condition: object) -> None:
    if not condition:
        raise DeclinedError


@dataclasses.dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    is_tame: bool = False  # no NaN is to be expected, so none needs a guard
    number: Any = None  # of a literal


def is_tame(array: Any) -> bool:
    if array is None or array.size == 0:
        return array is not None
    return bool(float(array.min()) >= -_MODERATE and float(array.max()) <= _MODERATE)


def _array_of(number: Any, dtype: str) -> Any:
    """Only f32 may round a literal: ATen's rules for the others depend on the op."""
    need(not isinstance(number, complex))
    if dtype not in FLOATS:
        need(math.isfinite(number))
    with np.errstate(all="ignore"):
        array = np.array(number).astype(numpy_dtype(dtype))
    need(dtype in ("f32", "f64") or array.item() == number or math.isnan(number))
    return array


class Builder:
    def __init__(self, needs_kernels: bool = True) -> None:
        self.needs_kernels = needs_kernels
        self.nodes: list[Any] = []
        self.constants: dict[str, Any] = {}
        self.source = ""  # the node of the user's graph that is being translated
        self.dims: dict[str, tuple[Tensor, int]] = {}  # where each symbolic size can be read
        self.half_roundings = 0
        self._serials: dict[str, int] = {}
        self.sizes_made: dict[str, Tensor] = {}

    def new_name(self, stem: str) -> str:
        serial = self._serials[stem] = self._serials.get(stem, -1) + 1
        return f"{stem}/{serial}" if serial else stem

    def constant(self, array: Any, dtype: str, number: Any = None) -> Tensor:
        name = self.new_name(f"{self.source}.const")
        self.constants[name] = array
        return Tensor(name, dtype, is_tame(array), number)

    def literal(self, number: Any, dtype: str) -> Tensor:
        if isinstance(number, Size):
            return self.cast(self.size(number), dtype)
        return self.constant(_array_of(number, dtype), dtype, number)

    def node(
        self, kind: str, inputs: Sequence[Any], count: int = 1, **attributes: Any
    ) -> list[str]:
        outputs = [self.new_name(self.source) for _ in range(count)]
        names = [x.name if x else "" for x in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(kind, names, outputs, outputs[0], **attributes))
        return outputs

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        if x.dtype == dtype:
            return x
        if x.dtype in FLOATS and dtype == "u8":  # ATen wraps, where ONNX leaves it open
            x = self.cast(x, "i64")
        own = DTYPES[dtype]
        if not own.is_minifloat:
            return Tensor(self.node("Cast", [x], to=CODES[dtype])[0], dtype, x.is_tame)
        saturates = int("SATURATES" in own.traits)
        wide = self.cast(x, "f32")
        return Tensor(self.node("Cast", [wide], to=CODES[dtype], saturate=saturates)[0], dtype)

    def ops(self, kind: str, inputs: Sequence[Any], count: int, **attributes: Any) -> list[Tensor]:
        """A number takes the data's dtype, and a list is of sizes. Widens if need be."""
        schema, first = schema_of(kind), int(kind == "Where")
        variable = schema.inputs[first].type_str
        dtype = next(x.dtype for x in inputs[first:] if isinstance(x, Tensor))
        wide = computing_dtype(kind, variable, dtype)
        need(wide or not self.needs_kernels)
        wide = wide or dtype
        self.half_roundings += dtype in NARROW_FLOATS and kind not in _EXACT

        def is_data(formals: Sequence[Any], place: int) -> bool:
            return bool(formals[min(place, len(formals) - 1)].type_str == variable)

        operands = [self._operand(x, dtype) for x in inputs]
        operands = [
            self.cast(x, wide) if x and is_data(schema.inputs, place) else x
            for place, x in enumerate(operands)
        ]
        tame = kind in _TAME and all(x.is_tame or x.dtype not in FLOATS for x in operands if x)
        return [
            self.cast(Tensor(name, wide, tame), dtype)
            if is_data(schema.outputs, place)
            else Tensor(name, "bool" if kind in _TESTS else "i64", True)
            for place, name in enumerate(self.node(kind, operands, count, **attributes))
        ]

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def _operand(self, x: Any, dtype: str) -> Tensor | None:
        if x is None or isinstance(x, Tensor):
            return x
        return self.sizes(x) if isinstance(x, list) else self.literal(x, dtype)

    def size(self, size: int) -> Tensor:
        """Of rank 0. A symbol that is no tensor's dim keeps its present value."""
        if not isinstance(size, Size) or (size.symbol and size.symbol not in self.dims):
            return self.literal(int(size), "i64")
        if size.symbol:
            if size.symbol not in self.sizes_made:
                tensor, dim = self.dims[size.symbol]
                shape = Tensor(self.node("Shape", [tensor])[0], "i64")
                self.sizes_made[size.symbol] = self.op("Gather", shape, dim)
            return self.sizes_made[size.symbol]
        a, b = map(self.size, size.operands)
        if size.operator == "//":
            return self.floor_quotient(a, b)
        kinds = {"+": "Add", "*": "Mul", "%": "Mod", "min": "Min", "max": "Max"}
        return self.op(kinds[str(size.operator)], a, b)

    def floor_quotient(self, a: Tensor, b: Tensor) -> Tensor:
        """Of integers."""
        quotient = self.op("Div", a, b)
        is_inexact = self.op("Not", self.op("Equal", self.op("Mul", quotient, b), a))
        is_negative = self.op("Xor", self.op("Less", a, 0), self.op("Less", b, 0))
        return self.op("Sub", quotient, self.cast(self.op("And", is_inexact, is_negative), a.dtype))

    def sizes(self, sizes: Sequence[int]) -> Tensor:
        if not any(isinstance(size, Size) for size in sizes):
            return self.constant(np.array(sizes, np.int64), "i64")
        parts = [
            self.op("Unsqueeze", self.size(size), [0])
            if isinstance(size, Size)
            else self.sizes([size])
            for size in sizes
        ]
        return self.op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]
