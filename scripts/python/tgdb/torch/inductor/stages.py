"""Inductor's graph after each pass and pattern that changes it, and its kernels, for stepping."""

from __future__ import annotations

import copy
import re
from typing import Any

import torch

from ...errors import InputError, UnavailableError, headline
from ...target import Kernel, Stage
from ..tensors import DTYPES
from .hooks import Observer
from .kernels import BUFFER, CALL, generated_text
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
        self.kept, self.kept_module = kept, None

    def on_graph(self, stage: str, rule: str, graph: Any) -> None:
        if self.changes and not self.origins.is_ours(graph):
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
            self.kept_module = torch.fx.GraphModule(graph.owning_module, copy.deepcopy(graph))

    def _owners_by_buffer(self) -> dict[str, set[int | None]]:
        """With all that was fused into the same loops."""
        owners = {}
        for group in getattr(getattr(self.lowering, "scheduler", None), "nodes", []):
            origins = [origin for part in group.get_nodes() for origin in part.node.origins]
            if group.is_extern() and group.node.origin_node:  # its origins include its operands'
                origins = [group.node.origin_node]
            for name in group.get_buffer_names():
                owners[name] = {self.origins.owner(origin) for origin in origins}
        return owners

    def kernels(self) -> list[Kernel]:
        code, owners = generated_text(self), self._owners_by_buffer()
        pattern = r"^(\w+) = async_compile\.\w+\(.*?'''\n(.*?)^'''"
        sources = dict(re.findall(pattern, code, re.MULTILINE | re.DOTALL))
        nodes: dict[str, set[int | None]] = {}
        calls: dict[str, str] = {}
        for line in code.split("\n"):
            if (call := CALL.match(line)) and line.startswith(" ") and BUFFER.search(line):
                calls[call[1]] = f"{calls.get(call[1], '')}{line.strip()}\n"
                for name in BUFFER.findall(line):
                    nodes.setdefault(call[1], set()).update(owners.pop(name, ()))
        return [
            Kernel(
                name,
                sources.get(name, calls[name]),
                [source for node, source in enumerate(self.origins.names) if node in own],
            )
            for name, own in nodes.items()
        ]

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
