"""From a definition and its inputs to a graph, and to the results that the script goes on with."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..builder.graph import Builder
from ..builder.terms import Name, Source, Type
from ..torch.read.inputs import Declarations, type_of
from ..torch.tensors import dtype_name, leaves, span
from .dtypes import BOOLEAN, INTEGER, REAL, dtype_of_number, kind_of
from .pointwise import as_tensor_term, converted
from .record import Handle, Input, Place, Record, Scalar, Tensor
from .shapes import with_stride_order
from .terms import OPS, Evaluator, Term, term_of


@dataclasses.dataclass
class FusionGraph:
    label: str
    builder: Builder

    def write(self, path: Path) -> None:
        self.builder.write(path)


def _check_tensor(defined: Input, given: Any) -> None:
    if not isinstance(given, torch.Tensor):
        raise TypeError(f"it is defined as a tensor, but is given {type(given).__name__}")
    fits = given.dim() == len(defined.shape) and all(
        wanted in (-1, size) or (wanted == 1 and stride == 0)
        for wanted, size, stride in zip(defined.shape, given.shape, given.stride())
    )
    if not fits or dtype_name(given.dtype) != defined.dtype:
        raise ValueError(
            f"it is defined as {defined.dtype}{defined.shape}, "
            f"but is given {dtype_name(given.dtype)}{list(given.shape)}"
        )


def _number_for(defined: Input, given: Any) -> Any:
    kind = kind_of(defined.dtype)
    if not isinstance(given, (int, float, complex)) or kind_of(dtype_of_number(given)) > kind:
        raise TypeError(
            f"it is defined as a scalar of {defined.dtype}, but is given {type(given).__name__}"
        )
    convert: Any = {BOOLEAN: bool, INTEGER: int, REAL: float}.get(kind, complex)
    return convert(given)


def checked_inputs(record: Record, inputs: Any) -> list[Any]:
    """Gives one value for each handle among the inputs, so vectors are taken apart."""
    with Place.of_caller().blamed("execute"):
        if not isinstance(inputs, (list, tuple)):
            raise TypeError(f"the inputs must be a list, not {type(inputs).__name__}")
        wanted = [x for x in record.inputs for _ in leaves(x.handle)]
        if len(given := leaves(inputs)) != len(wanted):
            raise ValueError(f"the definition has {len(wanted)} inputs, but is given {len(given)}")
    values = []
    for number, (defined, value) in enumerate(zip(wanted, given)):
        with defined.place.blamed(f"input {number}"):
            if isinstance(defined.handle, Tensor):
                _check_tensor(defined, value)
            values.append(
                value.detach()
                if isinstance(defined.handle, Tensor)
                else _number_for(defined, value)
            )
    return values


class _Translation:
    def __init__(self, record: Record, device: str) -> None:
        self.record, self.evaluator = record, Evaluator(device)
        self.inputs = [(x, handle) for x in record.inputs for handle in leaves(x.handle)]
        self.terms: dict[int, Term] = {}  # by the id of a handle, whose == is an op
        for handle, value, dtype in record.constants:
            self.terms[id(handle)] = converted(self.evaluator, value, dtype)

    def _resolved(self, argument: Any) -> Any:
        if isinstance(argument, (list, tuple, range)):
            return [self._resolved(item) for item in argument]
        return self.terms[id(argument)] if isinstance(argument, Handle) else argument

    def _go_to(self, place: Place, name: str) -> None:
        self.evaluator.name, self.evaluator.origin = name, (place.file, place.line)

    def _run_calls(self) -> None:
        for call in self.record.calls:
            self._go_to(call.place, call.place.assigned_name())
            keywords = {key: self._resolved(x) for key, x in call.bound.kwargs.items()}
            with call.place.blamed(f"fd.ops.{call.name}"):
                args = self._resolved(call.bound.args[1:])
                results = OPS[call.name][0](self.evaluator, *args, **keywords)
            self.terms.update(zip(map(id, call.results), leaves(results)))

    def run(self) -> list[Term]:
        """Every op reads the inputs as they were given: the writes come last. A written input that
        is returned too is that tensor itself, and so is what was written to it."""
        b, returned, writes = self.evaluator, [], []
        targets = [self._resolved(output.written) for output in self.record.outputs]
        b.written = targets
        self._run_calls()
        in_place = {
            id(handle): target
            for output, target in zip(self.record.outputs, targets)
            for handle in (output.handle, output.written)
            if target
        }
        for output, target in zip(self.record.outputs, targets):
            self._go_to(output.place, "out")
            with output.place.blamed("add_output"):
                term = as_tensor_term(b, term_of(self._resolved(output.handle)))
                if target is None and id(output.handle) in in_place:
                    term = in_place[id(output.handle)]
                elif output.stride_order:
                    term = with_stride_order(b, term, output.stride_order)
                elif (term.base or term) in targets:
                    term = b.call("clone", term)
                if target is None:
                    returned.append(term)
                else:
                    writes.append((output.place, target, term))
        for place, target, term in writes:
            self._go_to(place, "written")
            with place.blamed("add_output"):
                b.call("copy_", target, term)
        return returned


def results_of(record: Record, values: Sequence[Any]) -> list[Any]:
    """Computes them with PyTorch, and writes to the inputs that outputs are aliased to."""
    devices = [str(x.device) for x in values if isinstance(x, torch.Tensor) and x.is_cuda]
    translation = _Translation(record, devices[0] if devices else "cpu")
    for (defined, handle), value in zip(translation.inputs, values):
        translation.terms[id(handle)] = Term(Name("input"), value, defined.dtype)
    return [term.value for term in translation.run()]


def _declare_tensor(
    declared: Declarations, defined: Input, tensor: Any, symbols: dict[int, Name]
) -> Name:
    """Open sizes that are equal share a symbol. A tensor without data gets a generator."""
    builder, name, sizes = declared.builder, defined.place.assigned_name(), []
    for wanted, size in zip(defined.shape, tensor.shape):
        if wanted == -1 and size > 1 and size not in symbols:
            symbols[size] = builder.declare("size", f"s{len(symbols)}", size)
        sizes.append(symbols[size] if wanted == -1 and size > 1 else size)
    if not tensor.is_meta:
        return declared.with_sizes("input", name, tensor, sizes)
    function, bounds = ("randn", []) if kind_of(defined.dtype) >= REAL else ("randint", [0, 2])
    data: Source | Name = Source(function, bounds, {"seed": len(builder.declarations)})
    if defined.expanded and not tensor.is_contiguous():
        count = span(tensor.shape, tensor.stride())
        data = builder.declare("storage", f"{name}_storage", data, Type(defined.dtype, [count]))
    return builder.declare("input", name, data, type_of(tensor, sizes))


def graph_of(record: Record, values: Sequence[Any]) -> FusionGraph:
    """Computes nothing, so it needs no memory but for a copy of the inputs."""
    translation = _Translation(record, "meta")
    builder = translation.evaluator.builder
    tensors = [x for x in values if isinstance(x, torch.Tensor) and not x.is_meta]
    declared = Declarations(builder, tensors, reads_storage=False)
    symbols: dict[int, Name] = {}
    for (defined, handle), value in zip(translation.inputs, values):
        if isinstance(handle, Scalar):
            name = builder.declare("scalar", defined.place.assigned_name(), value)
        else:
            name = _declare_tensor(declared, defined, value, symbols)
            value = torch.empty(value.shape, dtype=value.dtype, device="meta")
        translation.terms[id(handle)] = Term(name, value, defined.dtype)
    builder.outputs = [term.argument for term in translation.run()]
    builder.comment = f"the fusion at {Path(record.place.file).name}:{record.place.line}"
    return FusionGraph(builder.comment, builder)
