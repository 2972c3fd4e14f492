"""The table of how ATen's ops are exported. A rule's result may still lack the node's dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..graph import Node
from .listing import Listing, Variable

Rule = Callable[[Listing, Node], Any]
Condition = Callable[[Node], Any]
RULES: dict[str, tuple[Rule, Condition]] = {}


def has_only_tensors(node: Node) -> bool:
    return not any(x.is_scalar for x in node.operands)


def rule(*names: str, when: Condition = has_only_tensors) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, (function, when)))
        return function

    return register


def first_argument(node: Node) -> Any:
    return next(iter(node.args.values()))


def call_like(s: Listing, node: Node, name: str, /, *args: Any, **keywords: Any) -> Variable:
    return s.op(name, node.results[0].dtype, node.results[0].shape, *args, **keywords)


def has_dims(node: Node) -> bool:
    return has_only_tensors(node) and all(x.shape for x in node.operands)


def dim_argument(node: Node, key: str = "dim") -> int:
    return int(node.args[key] % len(node.operands[0].shape))
