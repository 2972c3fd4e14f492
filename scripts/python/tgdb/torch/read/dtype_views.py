"""Writes to memory that a graph sees as two dtypes.

tgdb's own `view(dtype)` allows no write, so such a view is opaque, and makes a copy. Each write is
followed by copies that bring the other side up to date. To PyTorch, those copy memory onto itself.
"""

from __future__ import annotations

import operator
from typing import Any

import torch

_VIEW_DTYPE = torch.ops.aten.view.dtype


def _first_alias(node: Any) -> Any:
    """What the schema says of the first argument's memory, if the result shares it."""
    schema = getattr(node.target, "_schema", None)
    return schema.arguments[0].alias_info if schema and schema.arguments and node.args else None


def lineage_of(node: Any) -> list[Any]:
    """The node, what it is a view of, and so on to the owner of the memory."""
    chain = [node]
    while _first_alias(node) or (node.target is operator.getitem and _first_alias(node.args[0])):
        node = node.args[0]
        if not isinstance(node, torch.fx.Node):
            break
        chain.append(node)
    return chain


def _is_used_after(view: Any, write: Any) -> bool:
    aliases = [node for node in view.graph.nodes if view in lineage_of(node)]
    return any(user > write for alias in aliases for user in alias.users)


def _copy(graph: Any, target: Any, source: Any) -> None:
    bits = graph.call_function(_VIEW_DTYPE, (source, target.meta["val"].dtype))
    graph.call_function(torch.ops.aten.copy_.default, (target, bits))


def _writes(graph: Any) -> list[Any]:
    return [node for node in graph.nodes if (alias := _first_alias(node)) and alias.is_write]


def views_written_memory(node: Any) -> bool:
    if node.target is not _VIEW_DTYPE:
        return False
    return any(lineage_of(x)[-1] is lineage_of(node)[-1] for x in _writes(node.graph))


def keep_in_step(graph: Any) -> None:
    views = [node for node in graph.nodes if node.target is _VIEW_DTYPE]
    for write in _writes(graph) if views else []:
        lineage = lineage_of(write)
        stale = [
            view
            for view in views
            if view < write and view not in lineage and lineage_of(view)[-1] is lineage[-1]
            if _is_used_after(view, write)
        ]
        with graph.inserting_before(write.next):
            for view in lineage:
                if view in views:
                    _copy(graph, view.args[0], view)
            for view in stale:
                _copy(graph, view, view.args[0])
