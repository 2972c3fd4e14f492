"""Running a graph of Dynamo's so that its control flow leaves only plain ops in a trace."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch


class Flattener(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Follows the path that the inputs take, and adds to `flattened` each construct that it drops.

    As an interpreter, it also hands each node's file and line on to the ops that it becomes.
    """

    def __init__(self, module: Any, flattened: set[str]) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.flattened = flattened

    def _call(self, subgraph: Any, *operands: Any) -> Any:
        return Flattener(subgraph, self.flattened).run(*operands)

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
        if isinstance(target, torch._ops.HigherOrderOperator) and target.name() in handlers:
            self.flattened.add(target.name())
            return handlers[target.name()](*args, **kwargs)
        return super().call_function(target, args, kwargs)

    def call_method(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if target == "item" and isinstance(args[0], float):  # a float that the trace holds fixed
            return args[0]
        return super().call_method(target, args, kwargs)
