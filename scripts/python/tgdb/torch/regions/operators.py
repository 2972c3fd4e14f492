"""From a call of one of PyTorch's higher-order operators to the construct that stands for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ...errors import UnavailableError, headline
from ..tensors import leaves
from . import flex
from .constructs import (
    AssociativeScan,
    Choice,
    Construct,
    Loop,
    Runner,
    all_nodes,
    carried_of,
)
from .gradients import differentiably, needs_gradient
from .region import Function, Region, like

_OPERATORS = {"cond", "switch", "invoke_subgraph", "while_loop", "scan", "map_impl"}
_OPERATORS |= {"associative_scan", "flex_attention"}


class _Opening(Runner):
    """Leaves in the trace the ops that ran."""

    def run(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        return list(region.function(*arguments))


def _is_fixed(operand: Any) -> bool:
    return operand is None or isinstance(operand, (bool, int, float))


def _varying(operands: Sequence[Any]) -> list[Any]:
    return [x for x in operands if not _is_fixed(x)]


def _is_repeatable(node: Any) -> bool:
    """Can the reference compute it from its operands alone?"""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload):
        return not isinstance(op, torch._ops.HigherOrderOperator)
    given = dict(zip((x.name for x in op._schema.arguments), node.args)) | dict(node.kwargs)
    is_seeded = torch.Tag.nondeterministic_seeded in op.tags
    draws = bool(given.get("dropout_p")) if "attention" in op.name() else is_seeded
    return op.namespace in ("aten", "prims") and not draws


def _writes_to_parameter(region: Region) -> bool:
    nodes = region.module.graph.find_nodes(op="placeholder")
    return any(getattr(node.meta.get("val"), "_version", 0) for node in nodes) or any(
        user.args[0] is node and getattr(getattr(user.target, "_schema", None), "is_mutable", False)
        for node in nodes
        for user in node.users
        if user.args
    )


def _obstacle(construct: Construct, given: dict[str, Any]) -> str | None:
    """To holding it as one node."""
    regions = construct.all_regions()
    for region in regions:
        if region.module is None:
            return f"it cannot be traced without data ({region.failure})"
        if odd := next((x for x in all_nodes(region.module) if not _is_repeatable(x)), None):
            return f"it has {odd.target} inside"
    if not regions[-1].outputs():
        return "it gives no result"
    if needs_gradient(given) and any(map(_writes_to_parameter, regions)):
        return "it has a gradient, and writes to an operand"
    if needs_gradient(given) and not all(map(torch.is_tensor, carried_of(given))):
        return "it has a gradient, and carries a number"
    return None


@dataclasses.dataclass
class Operators:
    """For one trace."""

    run_subgraph: Callable[..., Any]  # given the subgraph, and then its arguments
    lost: dict[str, str]  # gets each that is opened, with the reason
    shared: dict[Any, Region] = dataclasses.field(default_factory=dict)
    # By subgraph: which of its results are there, and not None.
    present: dict[Any, list[bool]] = dataclasses.field(default_factory=dict)

    def _function(self, subgraph: Any, operands: Sequence[Any]) -> Function:
        """It takes the varying operands last, and gives a list without None."""
        fixed = {place: x for place, x in enumerate(operands) if _is_fixed(x)}
        count = len(operands) - len(fixed)

        def function(*values: Any) -> list[Any]:
            first, remaining = values[: len(values) - count], iter(values[len(values) - count :])
            last = [fixed[k] if k in fixed else next(remaining) for k in range(count + len(fixed))]
            results = leaves(self.run_subgraph(subgraph, *first, *last))
            self.present[subgraph] = [x is not None for x in results]
            return [x for x in results if x is not None]

        return function

    def _region(
        self, name: str, subgraph: Any, operands: Any, carried: Any = (), xs: Any = ()
    ) -> Region:
        function = self._function(subgraph, operands)
        parameters = [
            *map(like, carried),
            *(like(x, 1) for x in xs),
            *map(like, _varying(operands)),
        ]
        try:
            return Region.traced(name, function, parameters, len(carried))
        except Exception as error:
            return Region(name, function, None, headline(error))

    def _call(self, construct: Construct, subgraphs: Sequence[Any], **given: Any) -> Any:
        given["operands"] = _varying(given["operands"])
        obstacle = _obstacle(construct, given)
        if obstacle and not construct.may_be_opened:
            raise UnavailableError(f"tgdb cannot hold this {construct.name()}: {obstacle}")
        if obstacle:
            self.lost[construct.name()] = f"the graph has only the ops that ran, since {obstacle}"
        results = (
            construct.run(_Opening(), **given) if obstacle else differentiably(construct, given)
        )
        present = next(
            (self.present[x] for x in subgraphs if x in self.present), [True] * len(results)
        )
        remaining = iter(results)
        return tuple(next(remaining) if is_there else None for is_there in present)

    def cond(self, pred: Any, true_fn: Any, false_fn: Any, operands: Any, **_: Any) -> Any:
        construct = Choice(
            "cond",
            true_fn=self._region("if_true", true_fn, operands),
            false_fn=self._region("if_false", false_fn, operands),
        )
        return self._call(construct, [true_fn, false_fn], pred=pred, operands=operands)

    def switch(self, index: Any, branches: Any, operands: Any, **_: Any) -> Any:
        regions = [self._region(f"branch{k}", x, operands) for k, x in enumerate(branches)]
        construct = Choice("switch", branches=regions)
        return self._call(construct, branches, index=index, operands=operands)

    def invoke_subgraph(self, subgraph: Any, identifier: Any, *operands: Any) -> Any:
        key = subgraph, str([*map(like, operands)]), torch.is_autocast_enabled()
        if key not in self.shared:
            self.shared[key] = self._region("subgraph", subgraph, operands)
        construct = Choice("invoke_subgraph", subgraph=self.shared[key])
        return self._call(construct, [subgraph], operands=operands)

    def while_loop(self, cond_fn: Any, body_fn: Any, carried: Any, operands: Any, **_: Any) -> Any:
        construct = Loop(
            "while_loop",
            cond_fn=self._region("test", cond_fn, operands, carried),
            body_fn=self._region("body", body_fn, operands, carried),
        )
        return self._call(construct, [body_fn], carried=list(carried), operands=operands)

    def scan(self, combine_fn: Any, init: Any, xs: Any, operands: Any, **_: Any) -> Any:
        construct = Loop("scan", combine_fn=self._region("step", combine_fn, operands, init, xs))
        return self._call(construct, [combine_fn], init=list(init), xs=list(xs), operands=operands)

    def map_impl(self, f: Any, xs: Any, operands: Any, **_: Any) -> Any:
        construct = Loop("map", f=self._region("each", f, operands, xs=xs))
        return self._call(construct, [f], xs=list(xs), operands=operands)

    def associative_scan(self, combine_fn: Any, xs: Any, operands: Any) -> Any:
        region = self._region("combine", combine_fn, operands, xs=[*xs, *xs])
        construct = AssociativeScan("associative_scan", combine_fn=region)
        return self._call(construct, [combine_fn], xs=list(xs), operands=operands)

    def flex_attention(self, *arguments: Any) -> Any:
        query, key, value = flex.under_autocast(arguments[:3])
        score_mod, block_mask, scale, options, *operands = arguments[3:]
        for_score, for_mask = [*operands, (), ()][:2]
        given = {"query": query, "key": key, "value": value}
        given |= {"score_operands": _varying(for_score), "mask_operands": _varying(for_mask)}
        given |= flex.settings_of(block_mask, scale, options)
        given["return_lse"] = options.get("OUTPUT_LOGSUMEXP", True) or needs_gradient(given)
        given["return_max"] = options.get("OUTPUT_MAX", False)

        def region(name: str, subgraph: Any, kinds: str, operands: Any) -> Region:
            function = self._function(subgraph, operands)
            try:
                return flex.element_region(name, function, query, kinds, _varying(operands))
            except Exception as error:
                raise UnavailableError(f"cannot trace the {name}: {headline(error)}") from error

        has_mask = "block_size" in given
        construct = flex.Flex(
            "flex_attention",
            score_mod=region("score_mod", score_mod, "spppp", for_score),
            mask_mod=region("mask_mod", block_mask[-1], "pppp", for_mask) if has_mask else None,
        )
        results = iter(differentiably(construct, given))
        wanted = (True, given["return_lse"], given["return_max"])
        return tuple(next(results) if is_wanted else None for is_wanted in wanted)

    def handler(self, name: str) -> Callable[..., Any] | None:
        return getattr(self, name) if name in _OPERATORS else None
