"""Walks a model's nodes. Functions, branches and loops are spelt out."""

import collections
import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx

from ...builder.terms import Name, Type
from ...errors import InputError, UnavailableError, headline
from .. import storage
from . import indexing, layers, movement, pointwise, recurrent, reductions, resampling  # noqa: F401
from .call import READERS, Call, Context, Tensor, known_tensor, support
from .control import CONTROL
from .folding import fold
from .inference import definition_of, infer_results
from .inputs import Inputs

_DEEPEST = 40
_MOST_NODES = 500_000  # once they are spelt out


@dataclasses.dataclass
class _Scope:
    values: collections.ChainMap[str, Tensor | None]
    opsets: dict[str, int]
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)  # of the function's call
    prefix: str = ""
    depth: int = 0

    def find(self, name: str) -> Tensor | None:
        if name and name not in self.values:
            raise InputError(f"nothing before it gives {name!r}")
        return self.values.get(name)

    def tensor(self, name: str) -> Tensor:
        if (x := self.values.get(name)) is None:
            raise InputError(f"nothing gives the output {name!r}")
        return x


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _opsets_of(proto: Any) -> dict[str, int]:
    return {_domain(own.domain): own.version for own in proto.opset_import}


def _resolved(node: Any, scope: _Scope) -> Any:
    """A copy with the attributes that it refers to, and with names that tell where it is."""
    copy = onnx.NodeProto(op_type=node.op_type, domain=_domain(node.domain), input=node.input)
    copy.output.extend(name and scope.prefix + name for name in node.output)
    for attribute in node.attribute:
        given = (
            scope.attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        )
        if given is not None:
            copy.attribute.append(given)
            copy.attribute[-1].name = attribute.name
    return copy


class _Import:
    def __init__(self, proto: Any, folder: Path) -> None:
        self.folder, self.context, self.node_count = folder, Context(), 0
        self.functions = {(own.domain, own.name, own.overload): own for own in proto.functions}

    def graph(self, graph: Any, scope: _Scope) -> list[Tensor]:
        support(not graph.sparse_initializer, "sparse initializers")
        for tensor in graph.initializer:
            scope.values[tensor.name] = known_tensor(
                storage.array_of(tensor, self.folder), tensor.name
            )
        self._nodes(graph.node, scope)
        return [scope.tensor(info.name) for info in graph.output]

    def _nodes(self, nodes: Sequence[Any], scope: _Scope) -> None:
        self.node_count += len(nodes)
        if scope.depth > _DEEPEST:
            raise InputError(f"functions and branches nest more than {_DEEPEST} deep")
        support(self.node_count <= _MOST_NODES, f"more than {_MOST_NODES} nodes")
        for node in nodes:
            kind = f"{node.domain}.{node.op_type}" if _domain(node.domain) else node.op_type
            where = f"{kind} {node.name or next(iter(node.output), '')!r}"
            try:
                results = self._node(node, kind, scope)
            except (InputError, UnavailableError) as error:
                raise error if scope.depth > 2 else type(error)(f"{where}: {error}") from None
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(f"{where} is malformed ({headline(error)})") from error
            for name, result in itertools.zip_longest(node.output, results[: len(node.output)]):
                support(result or not name, f"the output {name!r} of {where}")
                scope.values[name] = result if name else None

    def _node(self, node: Any, kind: str, scope: _Scope) -> Sequence[Tensor | None]:
        inputs = [scope.find(name) for name in node.input]
        opset = scope.opsets.get(_domain(node.domain), 1)
        c = Call(self.context, _resolved(node, scope), inputs, opset)
        for name, value in c.attributes.items():
            if isinstance(value, onnx.TensorProto):
                c.attributes[name] = storage.array_of(value, self.folder)
        if function := self.functions.get((node.domain, node.op_type, node.overload)):
            return self._inlined(function, c, scope)
        if kind in CONTROL:
            return CONTROL[kind](c, lambda graph, given: self._subgraph(graph, given, scope))
        if kind in READERS:
            return self._translated(c, kind)
        if function := definition_of(c):
            return self._inlined(function, c, scope)
        raise UnavailableError("tgdb has no such op")

    def _translated(self, c: Call, kind: str) -> list[Tensor | None]:
        c.results = [None] if kind == "Constant" else infer_results(c)
        if fold(c):
            return c.results
        first_new = len(self.context.builder.calls)
        made = READERS[kind](c)
        fresh = {
            name: call for call in self.context.builder.calls[first_new:] for name in call.results
        }
        sources = frozenset().union(*(x.sources for x in c.inputs if x))
        results: list[Tensor | None] = []
        for own, result in zip(made if isinstance(made, list) else [made], c.results):
            if isinstance(own, Name):
                support(result, "it, since the shape of its result is known only at run time")
                assert result and own in fresh
                result.name, own.wanted = own, result.wanted
                result.sources = (
                    frozenset() if result.is_float or result.dtype == "bool" else sources
                )
                if not self.context.has_symbols and len(fresh[own].results) == 1:
                    fresh[own].types = [Type(result.dtype, result.shape)]
            results.append(result if isinstance(own, Name) else own)
        return results

    def _inlined(self, function: Any, c: Call, outer: _Scope) -> list[Tensor | None]:
        values = dict(itertools.zip_longest(function.input, c.inputs[: len(function.input)]))
        attributes = {own.name: own for own in [*function.attribute_proto, *c.node.attribute]}
        prefix, opsets = f"{c.node.output[0]}_", outer.opsets | _opsets_of(function)
        scope = _Scope(collections.ChainMap(values), opsets, attributes, prefix, outer.depth + 1)
        self._nodes(function.node, scope)
        results = [scope.values.get(name) for name in function.output]
        for result, name in zip(results, c.node.output):
            if result and result.name and result.name.wanted.startswith(prefix):
                result.name.wanted = name
        return results

    def _subgraph(self, graph: Any, inputs: Sequence[Any], outer: _Scope) -> list[Tensor]:
        values = outer.values.new_child({info.name: x for info, x in zip(graph.input, inputs)})
        return self.graph(graph, dataclasses.replace(outer, values=values, depth=outer.depth + 1))


def import_model(proto: Any, folder: Path, settings: Mapping[str, str], path: Path) -> list[str]:
    """Writes a .tg file, and gives notes for the user."""
    walk, graph = _Import(proto, folder), proto.graph
    context, constants = walk.context, {tensor.name for tensor in graph.initializer}
    inputs = Inputs(context, settings, storage.kept_inputs(proto, folder))
    values: dict[str, Tensor | None] = {
        info.name: inputs.declare(info) for info in graph.input if info.name not in constants
    }
    inputs.check_settings()
    outputs = walk.graph(graph, _Scope(collections.ChainMap(values), _opsets_of(proto)))
    inputs.generate()
    context.builder.outputs = [context.name_of(x) for x in outputs]
    context.builder.write(path)
    notes = inputs.notes()
    if context.frozen_by:
        ops = ", ".join(sorted(set(context.frozen_by)))
        notes.append(f"{ops} may hold only at these sizes, so give --set with the .onnx file")
    return notes
