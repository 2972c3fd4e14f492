"""tgdb's ops that take regions, as the targets of FX nodes. All arguments are tgdb's keywords."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._guards import detect_fake_mode
from torch.fx.experimental import proxy_tensor
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from ..tensors import leaves
from .region import Region, unknown_like


class Runner:
    """Runs the regions of control ops. A subclass may watch that."""

    def run(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        return list(region.module(*arguments))

    def choose(self, way: int) -> int:
        return way


class Construct:
    """Calling it runs it; under make_fx, that leaves one node."""

    tags = ()
    may_be_opened = True

    def __init__(self, op: str, **regions: Any) -> None:
        self.__name__ = self._opname = op
        self.regions = regions  # each a Region, a list of them, or None

    def name(self) -> str:
        return self._opname

    def all_regions(self) -> list[Region]:
        return [region for region in leaves(self.regions) if region]

    def regions_by_operands(self) -> dict[str, list[Region]]:
        """By the keyword whose items are their last parameters."""
        return {"operands": self.all_regions()}

    def run(self, runner: Runner, **given: Any) -> list[Any]:
        raise NotImplementedError

    def examples(self, **given: Any) -> list[Any]:
        """Its results, for fake tensors."""
        raise NotImplementedError

    def finds_sizes(self) -> bool:
        """Does data decide a size of a result, or is one a number?"""
        return False

    def _add_node(self, tracer: Any, given: dict[str, Any], results: list[Any]) -> None:
        keywords = torch.fx.node.map_aggregate(given, tracer.unwrap_proxy)
        node = tracer.create_proxy("call_function", self, (), keywords, name=self.name())
        proxy_tensor.track_tensor_tree(results, node, constant=None, tracer=tracer)

    def __call__(self, **given: Any) -> list[Any]:
        mode = proxy_tensor.get_proxy_mode()
        with proxy_tensor.disable_proxy_modes_tracing(), torch._C._DisableAutocast():
            if detect_fake_mode():
                results = self.examples(**given)
            else:
                results = [
                    x.clone() if torch.is_tensor(x) else x for x in self.run(Runner(), **given)
                ]
            if mode:
                self._add_node(mode.tracer, given, results)
        return results


def _fake_like(*examples: Any) -> Any:
    """One that could be any of them."""
    first, environment = examples[0], detect_fake_mode().shape_env  # type: ignore[union-attr,unused-ignore]
    if not torch.is_tensor(first):
        return unknown_like(first, environment)
    if all(str(x.shape) == str(first.shape) and not free_unbacked_symbols(x) for x in examples):
        return torch.empty_like(first)
    sizes = [
        own[0] if len({*map(str, own)}) == 1 and not free_unbacked_symbols(own[0]) else _any_size()
        for own in zip(*(x.shape for x in examples))
    ]
    return first.new_empty(sizes)


def _any_size() -> Any:
    size = detect_fake_mode().shape_env.create_unbacked_symint()  # type: ignore[union-attr,unused-ignore]
    torch._check(size >= 0)
    return size


class Choice(Construct):
    """cond, switch and invoke_subgraph, which run one of their regions once."""

    def run(self, runner: Runner, **given: Any) -> list[Any]:
        branches, way = self.all_regions(), 0
        if "pred" in given:
            way = 1 - runner.choose(bool(given["pred"]))
        elif "index" in given:
            way = runner.choose(min(max(int(given["index"]), 0), len(branches) - 1))
        return runner.run(branches[way], given["operands"])

    def examples(self, **given: Any) -> list[Any]:
        return [_fake_like(*own) for own in zip(*(x.outputs() for x in self.all_regions()))]

    def finds_sizes(self) -> bool:
        regions = self.all_regions()
        shapes = {str([getattr(x, "shape", None) for x in own.outputs()]) for own in regions}
        return len(shapes) > 1 or any(region.finds_sizes() for region in regions)


def carried_of(given: dict[str, Any]) -> list[Any]:
    return list(given.get("carried", given.get("init", [])))


class Loop(Construct):
    """while_loop, scan and map. What the body gives beyond the carried values is stacked."""

    @property
    def body(self) -> Region:
        return self.all_regions()[-1]

    def run(self, runner: Runner, **given: Any) -> list[Any]:
        carried, xs, operands = carried_of(given), given.get("xs", []), given["operands"]
        turns: list[list[Any]] = []

        def goes_on() -> bool:
            if xs:
                return len(turns) < len(xs[0])
            [test] = runner.run(self.regions["cond_fn"], [*carried, *operands])
            return bool(runner.choose(bool(test)))

        while goes_on():
            results = runner.run(self.body, [*carried, *(x[len(turns)] for x in xs), *operands])
            carried = results[: len(carried)]
            turns.append(results[len(carried) :])
        if turns or self.body.failure:
            return [*carried, *map(torch.stack, zip(*turns))]
        return [*carried, *self._stacks(0, len(carried))]

    def _stacks(self, length: Any, carried: int) -> list[Any]:
        return [
            torch.empty([length, *x.shape], dtype=x.dtype, device=x.device)
            for x in self.body.outputs()[carried:]
        ]

    def examples(self, **given: Any) -> list[Any]:
        carried = carried_of(given)
        stacks = len(self.body.outputs()) > len(carried)
        length = given["xs"][0].shape[0] if "xs" in given else stacks and _any_size()
        lasts = [torch.empty_like(x) if torch.is_tensor(x) else _fake_like(x) for x in carried]
        return [*lasts, *self._stacks(length, len(carried))]

    def finds_sizes(self) -> bool:
        return self.body.finds_sizes()


class SavingLoop(Loop):
    """A while_loop that stacks something in each turn."""

    def finds_sizes(self) -> bool:
        return True


def combined_prefixes(combine: Callable[..., Any], xs: list[Any], operands: list[Any]) -> list[Any]:
    batched = torch.vmap(lambda *pair: tuple(combine(*pair, *operands)))
    span = 1
    while span < len(xs[0]):
        later = batched(*(x[:-span] for x in xs), *(x[span:] for x in xs))
        xs, span = [torch.cat([x[:span], rest]) for x, rest in zip(xs, later)], 2 * span
    return xs


class AssociativeScan(Construct):
    may_be_opened = False

    def run(self, runner: Runner, **given: Any) -> list[Any]:
        return combined_prefixes(self.regions["combine_fn"].module, given["xs"], given["operands"])

    def examples(self, **given: Any) -> list[Any]:
        return [x.new_empty(x.shape) for x in given["xs"]]


def all_nodes(module: Any) -> Iterator[Any]:
    """Those of a trace, and of the regions in it."""
    for node in module.graph.nodes:
        for region in node.target.all_regions() if isinstance(node.target, Construct) else []:
            yield from all_nodes(region.module)
        yield node
