"""The ops that hold regions, as If, Loop and Scan."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from onnx import helper

from ...graph import Graph, Node, Value
from ..storage import CODES
from .builder import Builder, Tensor

Inline = Callable[[Graph, Sequence[Tensor]], list[Tensor]]  # adds a region's nodes on those


@dataclasses.dataclass
class Control:
    b: Builder
    node: Node
    tensor_of: Callable[[Value], Tensor]
    inline: Inline

    def tensors(self, name: str) -> list[Tensor]:
        return [self.tensor_of(x) for x in self.node.args.get(name, ())]

    def run(self, region: Graph, arguments: Sequence[Tensor] = ()) -> list[Tensor]:
        results = self.inline(region, [*arguments, *self.tensors("operands")])
        self.b.source = self.node.source
        return results

    def parameters(self, values: Sequence[Value]) -> list[Tensor]:
        return [Tensor(self.b.new_name(x.name), x.dtype) for x in values]

    def graph(self, parameters: Sequence[Tensor], build: Callable[[], list[Tensor]]) -> Any:
        with _inner_nodes(self.b) as nodes:
            outputs = [Tensor(self.b.node("Identity", [x])[0], x.dtype) for x in build()]
        ends = (
            [helper.make_tensor_value_info(x.name, CODES[x.dtype], None) for x in own]
            for own in (parameters, outputs)
        )
        return helper.make_graph(nodes, self.b.new_name(f"{self.node.source}.graph"), *ends)

    def results(self, kind: str, inputs: Sequence[Any], **attributes: Any) -> list[Tensor]:
        names = self.b.node(kind, inputs, len(self.node.results), **attributes)
        return [Tensor(name, x.dtype) for name, x in zip(names, self.node.results)]

    def scalar(self, x: Tensor, dtype: str) -> Tensor:
        return self.b.op("Reshape", self.b.cast(x, dtype), [])


@contextlib.contextmanager
def _inner_nodes(b: Builder) -> Iterator[list[Any]]:
    """The sizes that they compute are not to be seen outside."""
    outer = b.nodes, dict(b.dims), dict(b.sizes_made)
    b.nodes = []
    yield b.nodes
    b.nodes, b.dims, b.sizes_made = outer


def _either(c: Control, flag: Tensor, *ways: Callable[[], list[Tensor]]) -> list[Tensor]:
    then, otherwise = (c.graph([], way) for way in ways)
    return c.results("If", [flag], then_branch=then, else_branch=otherwise)


def _cond(c: Control) -> list[Tensor]:
    args = c.node.args
    flag = c.scalar(c.tensor_of(args["pred"]), "bool")
    return _either(c, flag, lambda: c.run(args["true_fn"]), lambda: c.run(args["false_fn"]))


def _switch(c: Control, first: int = 0) -> list[Tensor]:
    branches = c.node.args["branches"]
    if first == len(branches) - 1:
        return c.run(branches[first])
    flag = c.b.op("LessOrEqual", c.scalar(c.tensor_of(c.node.args["index"]), "i64"), first)
    return _either(c, flag, lambda: c.run(branches[first]), lambda: _switch(c, first + 1))


def _while_loop(c: Control) -> list[Tensor]:
    carried, body = c.tensors("carried"), c.node.args["body_fn"]

    def test(state: Sequence[Tensor]) -> Tensor:
        return c.scalar(c.run(c.node.args["cond_fn"], state)[0], "bool")

    def step() -> list[Tensor]:
        outputs = c.run(body, state)
        return [test(outputs[: len(state)]), *outputs]

    state = c.parameters(body.inputs[: len(carried)])
    counters = [Tensor(c.b.new_name("turn"), "i64"), Tensor(c.b.new_name("goes_on"), "bool")]
    graph = c.graph(counters + state, step)
    for info in graph.input[: len(counters)]:
        info.type.tensor_type.shape.SetInParent()
    return c.results("Loop", [None, test(carried), *carried], body=graph)


def _scan(c: Control) -> list[Tensor]:
    body = next(iter(c.node.args.values()))
    given = c.tensors("init") + c.tensors("xs")
    parameters = c.parameters(body.inputs[: len(given)])
    graph = c.graph(parameters, lambda: c.run(body, parameters))
    for info, x in zip([*graph.output], body.outputs):
        info.CopyFrom(
            helper.make_tensor_value_info(info.name, CODES[x.dtype], [None] * len(x.shape))
        )
    return c.results("Scan", given, body=graph, num_scan_inputs=len(c.tensors("xs")))


CONTROL: dict[str, Callable[[Control], list[Tensor]]] = {
    "cond": _cond,
    "switch": _switch,
    "while_loop": _while_loop,
    "scan": _scan,
    "map": _scan,
    "invoke_subgraph": lambda c: c.run(c.node.args["subgraph"]),
}
