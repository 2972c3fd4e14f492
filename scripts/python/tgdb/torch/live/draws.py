"""The random numbers that compiled code really drew, for the graph that it is held against.

Inductor draws one seed for each random op, in the graph's order, and makes element i from the seed
and i with Philox. The ops that it leaves to eager draw from PyTorch's generators, whose states
were noted before each.
"""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import Any

import torch

from ...errors import UnavailableError
from .context import generator_states, set_generator_states

aten = torch.ops.aten
_WORD = 0xFFFFFFFF
_SEEDED = (aten.rand.default, aten.randn.default, aten.randint.low)


def _wide_product(factor: int, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    product = x * factor  # wraps, and still has the 64 bits
    return (product >> 32) & _WORD, product & _WORD


def _philox(seed: int, count: int, device: torch.device) -> list[torch.Tensor]:
    """The four words of Philox 4x32-10 for each counter. The CPU's kernels keep half the seed."""
    key = [seed & _WORD, (seed >> 32) & _WORD if device.type != "cpu" else 0]
    words = [torch.arange(count, device=device)]
    words += [torch.zeros_like(words[0])] * 3
    for _ in range(10):
        high0, low0 = _wide_product(0xD2511F53, words[0])
        high2, low2 = _wide_product(0xCD9E8D57, words[2])
        words = [high2 ^ words[1] ^ key[0], low2, high0 ^ words[3] ^ key[1], low0]
        key = [(key[0] + 0x9E3779B9) & _WORD, (key[1] + 0xBB67AE85) & _WORD]
    return words


def _uniform(word: torch.Tensor) -> torch.Tensor:
    kept = word if word.is_cpu else torch.where(word >> 31 == 1, ~word, word)
    return (kept & 0x7FFFFFFF).float() * 4.6566127342e-10


def _below(words: list[torch.Tensor], span: int) -> torch.Tensor:
    """The first two words as one unsigned number, modulo the span."""
    half = ((words[1] << 31) | (words[0] >> 1)) % span
    return (half - span + half + (words[0] & 1)) % span


def drawn(*_: Any) -> Any:
    """Stands in a graph for (the number of a seed, a word of Philox or an integer range, sizes)."""


def _normal(call: Callable[..., Any], first: Any, second: Any, is_cpu: bool) -> Any:
    """Box and Muller's transform stays in the graph, so that its rounding is allowed for."""
    if is_cpu:
        first, second = (call(aten.rsub.Scalar, (x, 1.0)) for x in (first, second))
    else:
        first = call(aten.clamp_min.default, (first, 1e-7))
    radius = call(aten.mul.Tensor, (call(aten.log.default, (first,)), -2.0))
    wave = call(aten.cos.default, (call(aten.mul.Tensor, (second, 2 * math.pi)),))
    return call(aten.mul.Tensor, (call(aten.sqrt.default, (radius,)), wave))


def _in_order_of_seeds(graph: Any) -> list[Any]:
    """Inductor draws a batch for each device, and to it `cuda` and `cuda:0` are two."""
    batches: dict[Any, list[Any]] = {}
    for node in graph.nodes:
        if node.target in _SEEDED:
            batches.setdefault(node.kwargs.get("device"), []).append(node)
    return [node for batch in batches.values() for node in batch]


def take_from_seeds(graph: Any, kept: set[int]) -> None:
    """Puts `drawn` in the place of each op that Inductor gives a seed.

    `kept` gathers the places of those ops among the draws. A backward pass needs the forward
    pass's, since a draw that no gradient reads has still had its seed.
    """
    seeded = [node for node in graph.nodes if node.target in _SEEDED]
    places = {node: place for place, node in enumerate(seeded)}
    for node in reversed(list(graph.nodes)):  # Inductor drops the draws that nothing reads
        schema = getattr(node.target, "_schema", None)
        if schema and not schema.is_mutable and not node.users and places.get(node) not in kept:
            graph.erase_node(node)
    for number, node in enumerate(_in_order_of_seeds(graph)):
        kept.add(places[node])
        example, sizes = node.meta["val"], node.args[-1]
        with graph.inserting_before(node):
            is_integer = node.target is aten.randint.low
            new = graph.call_function(drawn, (number, node.args[:2] if is_integer else 0, sizes))
            if node.target is aten.randn.default:
                second = graph.call_function(drawn, (number, 1, sizes))
                new = _normal(graph.call_function, new, second, example.device.type == "cpu")
            if example.dtype != (torch.int64 if is_integer else torch.float32):
                new = graph.call_function(aten._to_copy.default, (new,), {"dtype": example.dtype})
        node.replace_all_uses_with(new)
        graph.erase_node(node)


def decompositions() -> dict[Any, Any]:
    """PyTorch's own ways from the other distributions to those that get seeds."""
    table = importlib.import_module("torch._inductor.decomposition").select_decomp_table()
    return {
        op: way
        for op, way in table.items()
        if torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())
        if str(getattr(way, "__module__", "")).startswith("torch.") and "attention" not in op.name()
    }


def _drop_rate(node: Any) -> Any:
    """Of attention and dropout, which are random only if they drop something; else None."""
    names = [argument.name for argument in node.target._schema.arguments]
    given = dict(zip(names, node.args)) | dict(node.kwargs)
    if given.get("train", given.get("training")) is False:
        return 0
    return given.get("dropout_p", 0) if "dropout_p" in names else None


def is_random(node: Any) -> bool:
    """The backward pass of attention counts, since it makes the forward pass's mask again."""
    if not isinstance(node.target, torch._ops.OpOverload):
        return node.target is drawn
    rate = _drop_rate(node)
    return bool(rate) if rate is not None else torch.Tag.nondeterministic_seeded in node.target.tags


class NotedStates(list[torch.Tensor]):
    """Those of the generators before a library call that drew from them."""

    def __init__(self, states: list[torch.Tensor], kernel: str) -> None:
        super().__init__(states)
        self.words = {word.rstrip("_") for word in kernel.split(".")}


class Draws:
    """Gives the random ops of one run of a graph their numbers."""

    def __init__(
        self, graph: Any, seeds: list[torch.Tensor], states: list[list[torch.Tensor]]
    ) -> None:
        """Seeds that a backward pass draws for what the forward pass has drawn are not used."""
        wanted = {node.args[0] for node in graph.nodes if node.target is drawn}
        self.seeds: list[tuple[int, torch.device]] = []
        for part in seeds:
            if len(self.seeds) < len(wanted):
                self.seeds += [(seed, part.device) for seed in part.tolist()]
        if len(wanted) != len(self.seeds):
            raise UnavailableError(
                f"Inductor drew {len(self.seeds)} seeds where the graph has {len(wanted)} random "
                "ops, so its random numbers are not known"
            )
        self.states = list(states)

    def from_seed(self, number: int, word: Any, sizes: list[int]) -> torch.Tensor:
        seed, device = self.seeds[number]
        words = _philox(seed, math.prod(sizes), device)
        if isinstance(word, int):
            return _uniform(words[word]).reshape(sizes)
        return (word[0] + _below(words, word[1] - word[0])).reshape(sizes)

    def from_generators(self, op: Any, run: Callable[[], Any]) -> Any:
        """Inductor may have moved the call, so states that were noted for this op come first.
        Once they are all used up, it goes on from the last."""
        if not self.states:
            return run()
        name = op._opname.rstrip("_")
        own = (
            k for k, x in enumerate(self.states) if isinstance(x, NotedStates) and name in x.words
        )
        place = next(own, 0)
        set_generator_states(self.states[place])
        result = run()
        if not all(map(torch.equal, self.states[place], generator_states())):
            del self.states[place]
        return result
