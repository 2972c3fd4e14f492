"""Imports a model: each node is spelt in ATen ops, and is also kept as it was written."""

import collections
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...builder.data import DataPolicy
from ...builder.graph import Builder, Original
from ...errors import UnavailableError
from .. import originals
from ..storage import Model
from .call import Context, Tensor, known_tensor
from .inputs import Inputs
from .walk import Scope, Walk, opsets_of
from .wishes import wished_elements


@dataclasses.dataclass
class _Needs:
    """What earlier attempts have found that the import must know."""

    inputs: dict[str, Any] = dataclasses.field(default_factory=dict)
    folds_all: bool = False


class _Attempt:
    def __init__(
        self,
        model: Model,
        folder: Path,
        settings: Mapping[str, str],
        data: DataPolicy,
        needs: _Needs,
    ) -> None:
        self.model, self.needs, self.builder = model, needs, Builder(data, prunes=True)
        self.context = Context(self.builder, folds_all=needs.folds_all)
        self.walk = Walk(model.proto, folder, self.context)
        self.originals = originals.Originals(model.proto, folder)
        self.inputs = Inputs(self.context, settings, model, needs.inputs)
        self.scope = Scope(collections.ChainMap(), opsets_of(model.proto))

    def run(self) -> None:
        graph, values = self.model.proto.graph, self.scope.values
        self.walk.add_initializers(graph, self.scope)
        for name, array in self.model.constants.items():
            values[name] = known_tensor(array, self.model.sources[name])
        for info in graph.input:
            if info.name not in values:
                values[info.name] = self.inputs.declare(info)
        self.inputs.check_settings()
        for node in graph.node:
            self._add(node)
        self.inputs.generate()
        names = self.model.results or [info.name for info in graph.output]
        self.builder.outputs = [self.context.name_of(self.scope.tensor(name)) for name in names]

    def _add(self, node: Any) -> None:
        first, frozen = len(self.builder.calls), len(self.context.frozen_by)
        self.walk.nodes([node], self.scope)
        if originals.is_constant(node) or not any(node.output):
            return
        names = originals.operands_of(node)
        operands = [self.context.name_of(self.scope.tensor(x)) if x else None for x in names]
        results: list[Any] = []
        for name in node.output:
            results.append(self._own_result(name, first, [*operands, *results]) if name else None)
        self.builder.spell([operands, results])
        assumed = {
            f"input {x}": self.needs.inputs[x].tolist() for x in names if x in self.needs.inputs
        }
        if len(self.context.frozen_by) > frozen:
            sizes = self.inputs.sizes.values()
            assumed |= {f"size {self.builder.spell(size)}": int(size) for size in sizes}
        last = next(own for own in reversed(self.builder.calls) if {*own.results} & {*results})
        label, text = originals.label_of(node), self.originals.text_of(node, assumed)
        last.original = Original(originals.LANGUAGE, label, operands, results, text)

    def _own_result(self, name: str, first: int, taken: list[Any]) -> Any:
        """Each needs a call of its own, even one that is its operand, or is known already."""
        x = self.scope.tensor(name)
        self._check_declared(name, x)
        own = self.context.name_of(x)
        if own in taken or not any(own in call.results for call in self.builder.calls[first:]):
            own = self.context.call(name, "alias", own)[0]
        own.wanted = self.model.sources.get(name, name)
        self.scope.values[name] = dataclasses.replace(x, name=own, wanted=name)
        return own

    def _declared_shape(self, name: str) -> list[int | None] | None:
        kind = name in self.originals.declared and self.originals.declared[name].type.tensor_type
        if not kind or not kind.HasField("shape"):
            return None
        return [dim.dim_value if dim.HasField("dim_value") else None for dim in kind.shape.dim]

    def _check_declared(self, name: str, x: Tensor) -> None:
        """A runtime may rely on the declared shape, so the chosen values must give it."""
        declared, chosen = self._declared_shape(name), self.inputs.chosen
        if declared is None or not chosen or self.context.has_found_sizes:
            return
        if len(declared) != x.rank or any(
            dim not in (None, -1, own) for dim, own in zip(declared, x.shape)
        ):
            raise UnavailableError(
                f"tgdb finds no values for {', '.join(chosen)} that give {name!r} its declared "
                "shape; store some in the model, as docs/onnx.md describes"
            )

    def learn(self) -> bool:
        """After a failure: whether another attempt would know more."""
        if self.context.needed is None:
            return False
        c, place = self.context.needed
        declared: Any = self._declared_shape(c.node.output[0])
        wished = wished_elements(c, place, None if None in (declared or [None]) else declared)
        more = self.inputs.values_behind(c[place], wished)
        is_news = bool(more) or not self.needs.folds_all
        self.needs.inputs |= more
        self.needs.folds_all |= not more
        return is_news

    def notes(self) -> list[str]:
        notes = self.inputs.notes()
        if self.context.frozen_by:
            ops = ", ".join(sorted(set(self.context.frozen_by)))
            notes.append(f"{ops} may hold only at these sizes, so give --set with the .onnx file")
        return notes


def spell_model(
    model: Model, folder: Path, settings: Mapping[str, str], data: DataPolicy
) -> tuple[Builder, list[str]]:
    """Gives the graph, and notes for the user. External data lies under `folder`."""
    needs = _Needs()
    while True:
        attempt = _Attempt(model, folder, settings, data, needs)
        try:
            attempt.run()
        except UnavailableError:
            if not attempt.learn():
                raise
        else:
            return attempt.builder, attempt.notes()
