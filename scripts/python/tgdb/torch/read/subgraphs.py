"""Running a graph of Dynamo's so that its control flow leaves only plain ops in a trace."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher

from ..tensors import autograd_nodes, leaves


def _hand_lines_to_backward(value: Any, first: int, lines: str) -> None:
    """The ops of the backward pass get the lines of the forward op that they differentiate."""
    for node in autograd_nodes(leaves(value), first):
        node.register_prehook(lambda _: torch.fx.traceback.set_stack_trace([lines]))


class Flattener(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Follows the path that the inputs take, and adds to `flattened` each construct that it drops.

    As an interpreter, it also hands each node's file and line on to the ops that it becomes.
    """

    def __init__(self, module: Any, flattened: set[str], has_native_dropout: bool = False) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.flattened, self.has_native_dropout = flattened, has_native_dropout

    def run_node(self, node: Any) -> Any:
        """Under Python's dispatcher, as in a compile, dropout is one op on every device."""
        may_drop = self.has_native_dropout and re.search("dropout|attention", str(node.target))
        first = torch.autograd._get_sequence_nr()
        with enable_python_dispatcher() if may_drop else contextlib.nullcontext():
            value = super().run_node(node)
        if lines := node.meta.get("stack_trace"):
            _hand_lines_to_backward(value, first, lines)
        return value

    def _call(self, subgraph: Any, *operands: Any) -> Any:
        return Flattener(subgraph, self.flattened, self.has_native_dropout).run(*operands)

    def _cond(self, condition: Any, if_true: Any, if_false: Any, operands: Any) -> Any:
        return self._call(if_true if condition else if_false, *operands)

    def _while_loop(self, condition: Any, body: Any, carried: Any, fixed: Any) -> Any:
        while self._call(condition, *carried, *fixed):
            carried = self._call(body, *carried, *fixed)
        return carried

    def _invoke_subgraph(self, subgraph: Any, identifier: Any, *operands: Any) -> Any:
        return self._call(subgraph, *operands)

    def _flex_attention(self, *args: Any) -> Any:
        from torch._higher_order_ops.flex_attention import sdpa_dense

        return sdpa_dense(*args)

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        handlers: dict[str, Callable[..., Any]] = {
            "cond": self._cond,
            "while_loop": self._while_loop,
            "flex_attention": self._flex_attention,
            "invoke_subgraph": self._invoke_subgraph,
        }
        name = target.name() if isinstance(target, torch._ops.HigherOrderOperator) else None
        if name == "tag_activation_checkpoint":  # the derivative is that of the pass that ran
            self.flattened.add("activation checkpointing")
            return self._call(*args)
        if name in handlers:
            self.flattened.add(name)
            return handlers[name](*args, **kwargs)
        return super().call_function(target, args, kwargs)

    def call_method(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if target == "item" and isinstance(args[0], float):  # a float that the trace holds fixed
            return args[0]
        return super().call_method(target, args, kwargs)
