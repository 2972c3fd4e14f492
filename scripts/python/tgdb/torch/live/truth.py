"""The graph that a call is held against: its trace to ATen ops, run by eager and written as .tg."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from ...builder.data import ScratchFile
from ...builder.graph import Call
from ...builder.terms import Name
from ...errors import UnavailableError
from ..read.capture import Capture
from ..read.spelling import spell
from ..read.trace import all_inputs
from ..read.writer import Writer, origin_of
from ..tensors import as_signed, expose, leaves
from .draws import Draws, drawn, is_random, is_taken_as_given

# A node, and the place of a tensor among its results.
Place = tuple[Any, int]


@dataclasses.dataclass
class Truth:
    module: Any
    capture: Capture
    seeds: list[torch.Tensor] = dataclasses.field(default_factory=list)
    states: list[list[torch.Tensor]] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        nodes = list(self.module.graph.nodes)
        self.given = {node for node in nodes if is_taken_as_given(node)}
        self.is_random = any(map(is_random, self.given))
        if shared := next((x for x in self.given if "c10d" in str(x.target)), None):
            raise UnavailableError(f"tgdb cannot repeat the collective {shared.target}")

    def write(self, folder: Path, forced: Mapping[Place, torch.Tensor]) -> Written:
        inputs = all_inputs(self.capture)
        writer = _TruthWriter(self.module, self.capture, inputs, ScratchFile(expose))
        writer.prepare(self, forced)
        writer.run(*inputs)
        path = folder / "graph.tg"
        path.write_text(writer.builder.text(path), "utf-8", "replace")
        return Written(path, writer)


class Replay(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Runs the trace on the call's random numbers, and goes on from the `forced` values."""

    def prepare(self, truth: Truth, forced: Mapping[Place, torch.Tensor]) -> None:
        self.extra_traceback = False
        self.truth, self.forced = truth, forced
        self.draws = Draws(truth.module.graph, truth.seeds, truth.states)
        self.on_result: Callable[[Place, torch.Tensor], None] = lambda place, tensor: None

    def _evaluate(self, node: Any) -> Any:
        run = super().run_node
        if node.target is drawn:
            return self.draws.from_seed(*self.fetch_args_kwargs_from_env(node)[0])
        return self.draws.from_generators(lambda: run(node)) if is_random(node) else run(node)

    def run_node(self, node: Any) -> Any:
        value = self._evaluate(node)
        computes = isinstance(node.target, torch._ops.OpOverload) and not node.target.is_view
        for index, tensor in enumerate(leaves(value) if computes else []):
            if isinstance(tensor, torch.Tensor):
                self.on_result((node, index), tensor)
                if (node, index) in self.forced:
                    tensor.copy_(self.forced[node, index].reshape(tensor.shape))
        return value


class _TruthWriter(Writer, Replay):
    def _as_input(self, node: Any, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        given = self.declared.tensor("input", f"{node.name}_given", as_signed(value).clone())
        return self.builder.add(Call([Name(node.name)], "clone", [given], origin=origin_of(node)))[
            0
        ]

    def _call(self, node: Any, value: Any) -> Any:
        if node not in self.truth.given:
            return super()._call(node, value)
        is_op = node.target is not drawn
        written = spell(node.target, node.args, dict(node.kwargs)).written if is_op else []
        is_in_place = is_op and bool(node.args) and value is self.env.get(node.args[0])
        names = []
        for target in [node.args[0]] if is_in_place else written:
            copy = [self.results[target], self._as_input(node, self.env[target])]
            names += self.builder.add(Call([Name("copy_")], "copy_", copy, origin=origin_of(node)))
        if is_in_place:
            return names[0]
        return torch.fx.node.map_aggregate(value, lambda leaf: self._as_input(node, leaf))


@dataclasses.dataclass
class Written:
    path: Path
    writer: Writer

    def name_of(self, place: Place) -> str | None:
        node, index = place
        names = leaves(self.writer.results.get(node))
        is_named = index < len(names) and isinstance(names[index], Name)
        return self.writer.builder.spell(names[index]) if is_named else None

    def input_names(self) -> list[str | None]:
        return [self.name_of((node, 0)) for node in self.writer.graph.find_nodes(op="placeholder")]
