"""The stages of a compile, as core/target/python/stages.c reads them."""

from collections.abc import Iterable
from typing import Any

from ..target import Stage


def _first_changed_node(before: str, after: str) -> str | None:
    old, new = set(before.splitlines()), set(after.splitlines())
    changed = [line for line in before.splitlines() if line not in new]
    changed += [line for line in after.splitlines() if line not in old]
    return next((line.rpartition("  # ")[2] for line in changed if "  # " in line), None)


def stages_as_json(stages: Iterable[Stage]) -> dict[str, Any]:
    """A stage that changes nothing is left out."""
    found: dict[str, Any] = {"changes": [], "kernels": [], "buffers": []}
    before = ""
    for stage in stages:
        found["kernels"] = [vars(x) for x in stage.kernels] or found["kernels"]
        found["buffers"] = [vars(x) for x in stage.buffers] or found["buffers"]
        change = {"stage": stage.name, "rule": stage.rule or stage.name, "node": stage.node}
        flags = {"is_optional": stage.is_optional, "is_of_kernels": stage.is_of_kernels}
        if stage.changed_lines is not None:
            found["changes"].append(change | flags | {"lines": [*stage.changed_lines.items()]})
        elif stage.text != before:
            if stage.node is None and before:
                change["node"] = _first_changed_node(before, stage.text)
            found["changes"].append(change | flags | {"text": stage.text})
            before = stage.text
    return found
