"""Running a graph of Dynamo's under make_fx, with its source lines and its graphs inside graphs."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher

from ..regions.operators import Operators
from ..tensors import autograd_nodes, leaves


def _hand_lines_to_backward(value: Any, first: int, lines: str) -> None:
    """The ops of the backward pass get the lines of the forward op that they differentiate."""
    for node in autograd_nodes(leaves(value), first):
        node.register_prehook(lambda _: torch.fx.traceback.set_stack_trace([lines]))


class Subgraphs(torch.overrides.TorchFunctionMode):  # type: ignore[misc,unused-ignore]
    """Makes constructs of the higher-order operators in one trace. `lost` gets each that it can
    only follow. As a mode, it finds those that plain Python calls."""

    def __init__(self, lost: dict[str, str], has_native_dropout: bool) -> None:
        super().__init__()
        self.operators, self.has_native_dropout = Operators(self.run, lost), has_native_dropout

    def run(self, function: Any, *arguments: Any) -> Any:
        if isinstance(function, torch.fx.GraphModule):
            return _Interpreter(function, self).run(*arguments)
        with self:
            return function(*arguments)

    def call(self, target: Any, args: Any, kwargs: Any) -> Any:
        name = target.name() if isinstance(target, torch._ops.HigherOrderOperator) else ""
        if name == "tag_activation_checkpoint":  # the derivative is that of the pass that ran
            why = "a graph holds only the ops that ran for these inputs"
            self.operators.lost["activation checkpointing"] = why
            return self.run(*args)
        return (self.operators.handler(name) or target)(*args, **kwargs)

    def __torch_function__(self, target: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.call(target, args, kwargs or {})


class _Interpreter(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Hands each node's file and line on to the ops that it becomes."""

    def __init__(self, module: Any, subgraphs: Subgraphs) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.subgraphs = subgraphs

    def run_node(self, node: Any) -> Any:
        """Under Python's dispatcher, as in a compile, dropout is one op on every device."""
        may_drop = self.subgraphs.has_native_dropout and re.search(
            "dropout|attention", str(node.target)
        )
        first = torch.autograd._get_sequence_nr()
        with enable_python_dispatcher() if may_drop else contextlib.nullcontext():
            value = super().run_node(node)
        _hand_lines_to_backward(value, first, node.meta.get("stack_trace") or "")
        return value

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.subgraphs.call(target, args, kwargs)

    def call_method(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if target == "item" and isinstance(args[0], float):  # a float that the trace holds fixed
            return args[0]
        return super().call_method(target, args, kwargs)
