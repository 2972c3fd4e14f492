"""The classes that a script gets in place of nvFuser's."""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

import torch

from ..errors import InputError, UnavailableError
from ..torch.tensors import dtype_name
from .dtypes import DataType, name_of
from .record import Handle, Input, Output, Place, Record, Scalar, Tensor, Vector
from .shapes import outermost_first
from .terms import OPS, term_of
from .translate import FusionGraph, checked_inputs, graph_of, results_of

_LACKING = ("batch_norm", "scaled_mm", "cutlass_", "nv_", "preprocess_", "bitcast")


class Session:
    """The definitions of one run of a script, and a graph for each way they were executed."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.graphs: list[FusionGraph] = []
        self.executions: dict[Record, set[str]] = {}

    def add(self, record: Record, inputs: Any) -> list[Any]:
        if not record.outputs:
            raise InputError(
                f"{record.place.file}:{record.place.line}: the definition has no output; "
                "give it one with fd.add_output"
            )
        values = checked_inputs(record, inputs)
        layouts = str([(x.shape, x.stride()) if torch.is_tensor(x) else x for x in values])
        if layouts not in self.executions.setdefault(record, set()):
            self.executions[record].add(layouts)
            self.graphs.append(graph_of(record, values))
        return values


class Operators:
    def __init__(self, record: Record) -> None:
        self._record = record

    def __getattr__(self, name: str) -> Any:
        if name in OPS:
            return functools.partial(self._record.call, name)
        if name.startswith("_"):
            raise AttributeError(name)
        with Place.of_caller().blamed(f"fd.ops.{name}"):
            if name.startswith(_LACKING):
                raise UnavailableError("tgdb cannot import this op")
            raise InputError("tgdb knows no such op of nvFuser")

    def shape(self, arg: Tensor) -> Vector:
        return arg.shape()

    tensor_sizes = shape

    def at(self, arg: Vector, index: int) -> Any:
        return arg[index]


def _caller_drops_result() -> bool:
    frame = sys._getframe(2)
    following = (x for x in dis.get_instructions(frame.f_code) if x.offset > frame.f_lasti)
    return next((x.opname for x in following), "") == "POP_TOP"


def _sizes_as_shape(sizes: Sequence[int], static_sizes: bool) -> list[int]:
    return [size if static_sizes or size == 1 else -1 for size in sizes]


class Fusion:
    """In the oldest releases it holds the definition, and is what gets executed."""

    session: ClassVar[Session]
    _record: Record | None = None

    def _defined(self) -> Record:
        if self._record is None:
            with Place.of_caller().blamed("FusionDefinition"):
                raise InputError("it is used before `with` has begun it")
        return self._record

    def execute(self, inputs: Any, *options: Any, **keywords: Any) -> list[Any]:
        record = self._defined()
        values = self.session.add(record, inputs)
        if _caller_drops_result() and all(output.written is None for output in record.outputs):
            return []
        return results_of(record, values)

    manual_execute = execute

    def validate(self, inputs: Any, *expected: Any, **keywords: Any) -> None:
        self.session.add(self._defined(), inputs)

    manual_validate = validate

    def _text(self, *args: Any, **keywords: Any) -> str:
        return "# tgdb stands in for nvFuser here; `tgdb export` writes a script"

    repro_script_for = last_repro_script = getReproString = fusion_ir = print_ir = _text
    last_cuda_code = cuda_code_for = last_scheduled_fusion_ir = scheduled_fusion_ir_for = _text


class FusionDefinition(Fusion):
    is_direct: ClassVar[bool] = False

    def __init__(self, fusion: Any = None, *options: Any, **keywords: Any) -> None:
        self._fusion = fusion

    def __enter__(self) -> FusionDefinition:
        self._record = Record(Place.of_caller(), self.is_direct)
        self.session.records.append(self._record)
        if isinstance(fusion := getattr(self, "_fusion", None), Fusion):
            fusion._record = self._record
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def _defined(self) -> Record:
        """A subclass defines itself on first use. Its schedule is not run."""
        if self._record is None and (define := getattr(self, "definition", None)):
            with self:
                define()
        return super()._defined()

    @property
    def ops(self) -> Operators:
        return Operators(self._defined())

    Ops = ops

    def define_tensor(self, *args: Any, **keywords: Any) -> Tensor:
        record, place = self._defined(), Place.of_caller()
        renamed = {"symbolic_sizes": "shape", "ndims": "shape", "contiguous": "contiguity"}
        keywords = {renamed.get(key, key): value for key, value in keywords.items()}
        if args and isinstance(args[-1], DataType):
            args, keywords = args[:-1], keywords | {"dtype": args[-1]}
        second = args[1] if len(args) > 1 and isinstance(args[1], (list, tuple)) else []
        has_strides = "strides" in keywords or any(type(x) is int for x in second)
        with place.blamed("define_tensor"):
            describe: Any = _by_strides if has_strides else _by_contiguity
            dtype, shape, order, expanded = describe(*args, **keywords)
        record.inputs.append(
            Input(handle := Tensor(record, len(shape)), place, dtype, shape, order, expanded)
        )
        return handle

    def from_pytorch(self, tensor: torch.Tensor, static_sizes: bool = False) -> Tensor:
        with Place.of_caller().blamed("from_pytorch"):
            dtype = DataType(dtype_name(tensor.dtype))
        return self.define_tensor(
            sizes=tensor.shape, strides=tensor.stride(), dtype=dtype, static_sizes=static_sizes
        )

    def define_scalar(self, value: Any = None, dtype: Any = None) -> Scalar:
        record, place = self._defined(), Place.of_caller()
        if isinstance(value, DataType):
            value, dtype = None, value
        handle = Scalar(record, None)
        with place.blamed("define_scalar"):
            own = "f64" if value is None else term_of(value).dtype
            name = own if dtype in (None, DataType.Null) else name_of(dtype)
        if value is None:
            record.inputs.append(Input(handle, place, name))
        else:
            record.constants.append((handle, value, name))
        return handle

    define_constant = define_scalar

    def define_vector(self, values: Any = None, dtype: Any = None, size: Any = None) -> Vector:
        if isinstance(values, (list, tuple)):
            return Vector(values)
        record = self._defined()
        vector = Vector(Scalar(record, None) for _ in range(size if values is None else values))
        record.inputs.append(Input(vector, Place.of_caller(), "i64"))
        return vector

    def add_input(self, value: Any) -> None:
        """Defining one has already added it."""

    def add_output(self, output: Any, alias_input: Any = None, stride_order: Any = None) -> None:
        record, place = self._defined(), Place.of_caller()
        if isinstance(alias_input, (list, tuple)):
            alias_input, stride_order = None, alias_input
        with place.blamed("add_output"):
            if not isinstance(output, Handle):
                raise TypeError(f"an output must be a tensor, not {type(output).__name__}")
            record.check_own(output)
            if alias_input is not None and not any(x.handle is alias_input for x in record.inputs):
                raise ValueError("an output can only be aliased to an input")
        record.outputs.append(Output(output, place, alias_input, stride_order))


class DirectFusionDefinition(FusionDefinition):
    """That of nvfuser_direct."""

    is_direct = True


_Described = tuple[str, list[int], list[int], list[int]]  # the last four fields of an Input


def _by_strides(
    sizes: Sequence[int],
    strides: Sequence[int],
    dtype: Any = DataType.Float,
    static_sizes: bool = False,
    is_cpu: bool = False,
) -> _Described:
    if len(sizes) != len(strides):
        raise ValueError(f"there are {len(sizes)} sizes, but {len(strides)} strides")
    order = sorted(range(len(sizes)), key=lambda dim: -strides[dim])
    expanded = [dim for dim in order if strides[dim] == 0 and sizes[dim] != 1]
    return name_of(dtype), _sizes_as_shape(sizes, static_sizes), order, expanded


def _by_contiguity(
    shape: Any,
    contiguity: Any = False,
    dtype: Any = DataType.Float,
    is_cpu: bool = False,
    stride_order: Sequence[int] = (),
) -> _Described:
    """The contiguity follows the order in memory. For a while it left out the dims of size 1."""
    sizes = [-1] * shape if isinstance(shape, int) else list(shape)
    if any(not isinstance(size, int) or size < -1 for size in sizes):
        raise ValueError(f"each size must be -1 or an integer that is not negative, unlike {sizes}")
    order = outermost_first(stride_order or range(len(sizes))[::-1])
    flags = list(contiguity) if isinstance(contiguity, (list, tuple)) else []
    if len(order) != len(sizes) or len(flags) not in (0, len(sizes), len(sizes) - sizes.count(1)):
        raise ValueError(f"contiguity and stride_order need an entry for each of {len(sizes)} dims")
    expanded = [dim for dim, flag in zip(order, flags) if flag is None and sizes[dim] != 1]
    return name_of(dtype), sizes, order, expanded
