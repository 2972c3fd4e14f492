"""From a definition and its inputs to a graph, and to the results that the script goes on with."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..builder.datafile import DataFile
from ..builder.literals import literal, quoted
from ..torch.read.inputs import Declarations
from ..torch.tensors import dtype_name, expose, leaves
from .builder import OPS, Builder, Term, term_of
from .dtypes import BOOLEAN, INTEGER, REAL, dtype_of_number, kind_of
from .pointwise import as_tensor_term, converted
from .record import Handle, Input, Place, Record, Scalar, Tensor
from .shapes import with_stride_order


@dataclasses.dataclass
class FusionGraph:
    label: str
    text: str
    data: DataFile

    def write(self, path: Path) -> None:
        self.data.write(path, self.text)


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
        if len(inputs) != len(record.inputs):
            raise ValueError(
                f"the definition has {len(record.inputs)} inputs, but is given {len(inputs)}"
            )
    values = []
    for number, (defined, given) in enumerate(zip(record.inputs, inputs)):
        with defined.place.blamed(f"input {number}"):
            if isinstance(defined.handle, Tensor):
                _check_tensor(defined, given)
                values.append(given.detach())
            elif len(leaves(given)) == len(leaves(defined.handle)):
                values += [_number_for(defined, number) for number in leaves(given)]
            else:
                raise ValueError(f"it needs {len(leaves(defined.handle))} numbers")
    return values


class _Translation:
    def __init__(self, record: Record, device: str) -> None:
        self.record, self.builder = record, Builder(device)
        self.inputs = [(x, handle) for x in record.inputs for handle in leaves(x.handle)]
        self.terms: dict[int, Term] = {}  # by the id of a handle, whose == is an op
        for handle, value, dtype in record.constants:
            self.terms[id(handle)] = converted(self.builder, value, dtype)

    def _resolved(self, argument: Any) -> Any:
        if isinstance(argument, (list, tuple, range)):
            return [self._resolved(item) for item in argument]
        return self.terms[id(argument)] if isinstance(argument, Handle) else argument

    def _go_to(self, place: Place, name: str) -> None:
        self.builder.name, self.builder.origin = name, f"  @ {quoted(place.file)}:{place.line}"

    def _run_calls(self) -> None:
        for call in self.record.calls:
            self._go_to(call.place, call.place.assigned_name())
            keywords = {key: self._resolved(x) for key, x in call.bound.kwargs.items()}
            with call.place.blamed(f"fd.ops.{call.name}"):
                args = self._resolved(call.bound.args[1:])
                results = OPS[call.name][0](self.builder, *args, **keywords)
            self.terms.update(zip(map(id, call.results), leaves(results)))

    def run(self) -> list[Term]:
        """Every op reads the inputs as they were given: the writes come last."""
        b, returned, writes = self.builder, [], []
        targets = [self._resolved(output.written) for output in self.record.outputs]
        b.written = targets
        self._run_calls()
        for output, target in zip(self.record.outputs, targets):
            self._go_to(output.place, "out")
            with output.place.blamed("add_output"):
                term = as_tensor_term(b, term_of(self._resolved(output.handle)))
                if output.stride_order:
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
        translation.terms[id(handle)] = Term("input", value, defined.dtype)
    return [term.value for term in translation.run()]


def _declare_tensor(
    declared: Declarations, defined: Input, tensor: Any, symbols: dict[int, str]
) -> str:
    """Open sizes that are equal share a symbol. A tensor without data gets a generator."""
    sizes = []
    for wanted, size in zip(defined.shape, tensor.shape):
        if wanted == -1 and size > 1 and size not in symbols:
            symbols[size] = declared.names.new(f"s{len(symbols)}")
            declared.lines.append(f"size {symbols[size]} = {size}")
        sizes.append(symbols[size] if wanted == -1 and size > 1 else str(size))
    name = declared.names.new(defined.place.assigned_name())
    if not tensor.is_meta:
        return declared.with_sizes("input", name, tensor, ", ".join(sizes))
    strides = "" if tensor.is_contiguous() else f" strides {literal(tensor.stride())}"
    seed = f"seed={len(declared.lines)}"
    data = f"randn({seed})" if kind_of(defined.dtype) >= REAL else f"randint(0, 2, {seed})"
    if defined.expanded and strides:
        span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
        storage = declared.names.new(f"{name}_storage")
        declared.lines.append(f"storage {storage}: {defined.dtype}[{max(span, 0)}] = {data}")
    ending = f"in {storage}" if defined.expanded and strides else f"= {data}"
    declared.lines.append(f"input {name}: {defined.dtype}[{', '.join(sizes)}]{strides} {ending}")
    return name


def graph_of(record: Record, values: Sequence[Any]) -> FusionGraph:
    """Computes nothing, so it needs no memory but for a copy of the inputs."""
    translation, data = _Translation(record, "meta"), DataFile(expose)
    tensors = [x for x in values if isinstance(x, torch.Tensor) and not x.is_meta]
    declared = Declarations(translation.builder.names, data, tensors, reads_storage=False)
    symbols: dict[int, str] = {}
    for (defined, handle), value in zip(translation.inputs, values):
        if isinstance(handle, Scalar):
            name = declared.names.new(defined.place.assigned_name())
            declared.lines.append(f"scalar {name} = {literal(value)}")
        else:
            name = _declare_tensor(declared, defined, value, symbols)
            value = torch.empty(value.shape, dtype=value.dtype, device="meta")
        translation.terms[id(handle)] = Term(name, value, defined.dtype)
    outputs = ", ".join(term.text for term in translation.run()) or "none"
    label = f"the fusion at {Path(record.place.file).name}:{record.place.line}"
    lines = ["tg 1", f"# {quoted(label)[1:-1]}", *declared.lines, *translation.builder.lines]
    return FusionGraph(label, "\n".join([*lines, f"output {outputs}", ""]), data)
