"""Walks a model's nodes. Functions, branches and loops are spelt out."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx

from ...builder.terms import Name, Type
from ...errors import InputError, UnavailableError, headline
from .. import originals, storage
from ..listing import kind_of
from . import indexing, layers, movement, pointwise, recurrent, reductions, resampling  # noqa: F401
from .call import READERS, Call, Context, Tensor, known_tensor, support
from .control import CONTROL
from .folding import fold, follow_slots
from .inference import check_opsets, definition_of, infer_results

_DEEPEST = 40
_MOST_NODES = 500_000  # once they are spelt out


@dataclasses.dataclass
class Scope:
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


def opsets_of(proto: Any) -> dict[str, int]:
    opsets = {_domain(own.domain): own.version for own in proto.opset_import}
    check_opsets(opsets)
    return opsets


def _resolved(node: Any, scope: Scope) -> Any:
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


class Walk:
    def __init__(self, proto: Any, folder: Path, context: Context) -> None:
        self.folder, self.context, self.node_count = folder, context, 0
        self.functions = {originals.function_key(own): own for own in proto.functions}

    def add_initializers(self, graph: Any, scope: Scope) -> None:
        support(not graph.sparse_initializer, "sparse initializers")
        for tensor in graph.initializer:
            scope.values[tensor.name] = known_tensor(
                storage.array_of(tensor, self.folder), tensor.name
            )

    def nodes(self, nodes: Sequence[Any], scope: Scope) -> None:
        self.node_count += len(nodes)
        if scope.depth > _DEEPEST:
            raise InputError(f"functions and branches nest more than {_DEEPEST} deep")
        support(self.node_count <= _MOST_NODES, f"more than {_MOST_NODES} nodes")
        for node in nodes:
            kind = kind_of(node)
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
            given = filter(None, map(scope.values.get, originals.operands_of(node)))
            depends_on = frozenset[str]().union(*(x.depends_on for x in given))
            for result in filter(None, results):
                if result.known is None:
                    result.depends_on |= depends_on

    def _node(self, node: Any, kind: str, scope: Scope) -> Sequence[Tensor | None]:
        inputs = [scope.find(name) for name in node.input]
        if (opset := scope.opsets.get(_domain(node.domain))) is None:
            raise InputError(f"the model imports no opset of {node.domain or 'ONNX'}")
        c = Call(self.context, _resolved(node, scope), inputs, opset)
        for name, value in c.attributes.items():
            if isinstance(value, onnx.TensorProto):
                c.attributes[name] = storage.array_of(value, self.folder)
        if function := self.functions.get((node.domain, node.op_type, node.overload)):
            return self._inlined(function, c, scope)
        if kind in CONTROL:
            for name in originals.captured_by(node):  # so that none gets its ops inside a region
                if (x := scope.find(name)) and x.has_dims:
                    self.context.name_of(x)
            return CONTROL[kind](c, lambda graph, given: self._subgraph(graph, given, scope))
        if kind in READERS:
            return self._translated(c, kind)
        if function := definition_of(c):
            return self._inlined(function, c, scope)
        raise UnavailableError("tgdb has no such op")

    def _translated(self, c: Call, kind: str) -> list[Tensor | None]:
        c.results = [None] if kind == "Constant" else infer_results(c)
        follow_slots(c)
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

    def _inlined(self, function: Any, c: Call, outer: Scope) -> list[Tensor | None]:
        values = dict(itertools.zip_longest(function.input, c.inputs[: len(function.input)]))
        attributes = {own.name: own for own in [*function.attribute_proto, *c.node.attribute]}
        prefix, opsets = f"{c.node.output[0]}_", outer.opsets | opsets_of(function)
        scope = Scope(collections.ChainMap(values), opsets, attributes, prefix, outer.depth + 1)
        self.nodes(function.node, scope)
        results = [scope.values.get(name) for name in function.output]
        for result, name in zip(results, c.node.output):
            if result and result.name and result.name.wanted.startswith(prefix):
                result.name.wanted = name
        return results

    def _subgraph(self, graph: Any, inputs: Sequence[Any], outer: Scope) -> list[Tensor]:
        values = outer.values.new_child({info.name: x for info, x in zip(graph.input, inputs)})
        scope = dataclasses.replace(outer, values=values, depth=outer.depth + 1)
        self.add_initializers(graph, scope)
        self.nodes(graph.node, scope)
        return [scope.tensor(info.name) for info in graph.output]
