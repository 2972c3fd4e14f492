"""Inductor's program after each step that changes it, for stepping."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import torch

from ...errors import InputError, UnavailableError, headline
from ...target import Stage
from ..tensors import DTYPES
from .back_half import BackHalf, Generated
from .hooks import Observer
from .lines import LineOwners
from .provenance import Provenance

SUFFIX = ".fx"  # tells Inductor's names from those of the source graph


def _spelt(argument: Any) -> str:
    if isinstance(argument, torch.fx.Node):
        return f"{argument.name}{SUFFIX}"
    if isinstance(argument, (list, tuple)):
        return f"[{', '.join(map(_spelt, argument))}]"
    return str(argument)


def _line(node: Any, origins: Provenance) -> str:
    if node.op == "output":
        return f"output {_spelt(node.args[0])[1:-1]}"
    example, owner = node.meta.get("val", node.meta.get("example_value")), origins.owner(node)
    name = _spelt(node)
    if isinstance(example, torch.Tensor):
        name += f": {DTYPES.get(example.dtype, example.dtype)}{list(example.shape)}"
    if node.op in ("placeholder", "get_attr"):
        return f"{'input' if node.op == 'placeholder' else 'const'} {name}"
    words = [*map(_spelt, node.args), *(f"{key}={_spelt(x)}" for key, x in node.kwargs.items())]
    is_op = isinstance(node.target, (str, torch._ops.OpOverload, torch._ops.OpOverloadPacket))
    target = node.target if is_op else getattr(node.target, "__name__", "function")
    ending = "" if owner is None else f"  # {origins.names[owner]}"
    return f"{name} = {target}({', '.join(words)}){ending}"


class Recorder(Observer):
    """With `kept`, it also keeps a copy of the graph after that many changes."""

    def __init__(self, origins: Provenance, kept: int = 0) -> None:
        super().__init__(origins)
        self.changes: list[Stage] = []
        self.lines: dict[str, int | None] = {}
        self.kept = kept
        self.kept_module: Any = None
        self.line_owners = LineOwners(origins.owner)
        self.back_half: BackHalf | None = None  # of the graph that is being lowered
        self.generated: list[Generated] = []  # by graph: the forward one, and any backward one
        self.ends: list[int] = []  # the same: how many changes there were by then

    def on_graph(self, stage: str, rule: str, graph: Any) -> None:
        if self.back_half or (self.changes and not self.origins.is_ours(graph)):
            return
        lines = {_line(node, self.origins): self.origins.owner(node) for node in graph.nodes}
        if list(lines) == list(self.lines):
            return
        gone = [owner for line, owner in self.lines.items() if line not in lines]
        new = [owner for line, owner in lines.items() if line not in self.lines]
        node = next((self.origins.names[owner] for owner in gone + new if owner is not None), "")
        self.changes.append(Stage(stage, "".join(f"{line}\n" for line in lines), rule, node))
        self.lines = lines
        if len(self.changes) == self.kept:
            self._keep(graph)

    def _reach_lowering(self, lowering: Any, *_: Any) -> None:
        """A subgraph is lowered in the middle of its graph, and has no steps of its own."""
        if self.back_half:
            return
        super()._reach_lowering(lowering)
        if self.kept > len(self.changes):
            self._keep(lowering.module.graph)
        lines = [_line(node, self.origins) for node in lowering.module.graph.nodes]
        if lines == list(self.lines):
            self.back_half = BackHalf(self.origins, lowering, lines, self.changes.append)

    def _lower_node(self, result: Any, lowering: Any, node: Any) -> None:
        super()._lower_node(result, lowering, node)
        if self.back_half:
            self.back_half.lower(result, node)

    def _in_back_half(self, step: Callable[..., None]) -> Callable[..., None]:
        def hook(*args: Any) -> None:
            if self.back_half and torch._inductor.virtualized.V.graph is self.back_half.lowering:
                step(self.back_half, *args)

        return hook

    def _finish(self, half: BackHalf, result: Any, _: Any) -> None:
        text, self.back_half = getattr(result[0], "value", result[0]), None
        self.changes.append(Stage("codegen", text, "generate", ""))
        self.ends.append(len(self.changes))
        self.generated.append(Generated({}, []))
        self.generated[-1] = half.finish(text, self.line_owners)

    def hook_more(self, stack: contextlib.ExitStack) -> None:
        def hook(path: str, name: str, **steps: Callable[..., None]) -> None:
            hooks = {when: self._in_back_half(step) for when, step in steps.items()}
            self._hook(stack, f"torch._inductor.{path}", name, **hooks)

        scheduler, wrapper = "scheduler:Scheduler", "codegen.wrapper:PythonWrapperCodegen"
        hook(scheduler, "fuse_nodes", before=lambda half, _, nodes: half.schedule(nodes))
        hook(scheduler, "fuse_two_nodes", after=lambda half, x, _, a, b, *more: half.fuse(x, a, b))
        hook("scheduler:BaseSchedulerNode", "mark_run", before=BackHalf.start)
        hook(wrapper, "generate_kernel_call", before=lambda half, _, name, *more: half.launch(name))
        hook(
            wrapper,
            "make_buffer_reuse",
            before=lambda half, _, old, new, *more: half.reuse(old.get_name(), new.get_name()),
        )
        hook("graph:GraphLowering", "codegen", after=self._finish)
        self.line_owners.hook(stack)

    def _keep(self, graph: Any) -> None:
        self.kept_module = torch.fx.GraphModule(graph.owning_module, copy.deepcopy(graph))

    def evaluate(self, name: str, inputs: list[Any]) -> Any:
        """Runs the kept graph eagerly, up to the named node."""
        nodes: list[Any] = list(self.kept_module.graph.nodes) if self.kept_module else []
        wanted = next((node for node in nodes if _spelt(node) == name), None)
        if wanted is None:
            raise InputError(f"no value is named '{name}' here")
        if len(inputs) != sum(node.op == "placeholder" for node in nodes):
            raise UnavailableError(
                "AOTAutograd has changed the inputs, so this stage cannot be run"
            )
        interpreter = torch.fx.Interpreter(self.kept_module)
        interpreter.args_iter = iter(inputs)
        try:
            for node in nodes[: nodes.index(wanted) + 1]:
                interpreter.env[node] = interpreter.run_node(node)
        except Exception as error:
            raise UnavailableError(f"this stage cannot be run: {headline(error)}") from error
        return interpreter.env[wanted]
