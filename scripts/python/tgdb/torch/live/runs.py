"""The branches and turns that a trace takes, and the buffers that hold the values of each."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ..regions.constructs import Construct, Runner
from ..regions.region import Region
from ..tensors import leaves, same_bits, storage_key
from .buffers import Buffer

# A node and the place of a tensor among its results; in a region, also the number of the run.
Place = tuple[Any, ...]


def computed_by(node: Any, value: Any) -> list[Any]:
    return (
        leaves(value)
        if isinstance(node.target, torch._ops.OpOverload) and not node.target.is_view
        else []
    )


class Runs(Runner):
    """Shows each tensor that a region computes, and notes the path as tgdb takes it."""

    def __init__(self, show: Callable[[Place, torch.Tensor], None]) -> None:
        self.show = show
        self.path: list[int] = []
        self.counts: collections.Counter[Region] = collections.Counter()
        self.from_regions = WeakIdKeyDictionary()  # what they have given

    def choose(self, way: int) -> int:
        self.path.append(int(way))
        return way

    def run(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        self.counts[region] += 1
        results = list(_Run(region.module, self, self.counts[region]).run(*arguments))
        self.from_regions.update({x: None for x in results if torch.is_tensor(x)})
        return results

    def through(self, node: Any, given: Mapping[str, Any], *number: int) -> list[Any]:
        """A result stays in the memory that a region has computed it in, unless that is shared."""
        with torch._C._DisableAutocast():
            results = node.target.run(self, **given)
        taken = {storage_key(x) for x in leaves(dict(given)) if torch.is_tensor(x)}
        for index, result in enumerate(results):
            if not torch.is_tensor(result):
                continue
            if storage_key(result) in taken or result._is_view():
                result = results[index] = result.clone()
            taken.add(storage_key(result))
            if result not in self.from_regions:
                self.show((node, index, *number), result)
        return list(results)


class _Run(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    def __init__(self, module: Any, runs: Runs, number: int) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.runs, self.number = runs, number

    def run_node(self, node: Any) -> Any:
        if isinstance(node.target, Construct):
            return self.runs.through(node, self.fetch_args_kwargs_from_env(node)[1], self.number)
        value = super().run_node(node)
        for index, tensor in enumerate(computed_by(node, value)):
            if torch.is_tensor(tensor):
                self.runs.show((node, index, self.number), tensor)
        return value


def _series_of(buffers: Sequence[Buffer]) -> list[list[Buffer]]:
    """The copies of each buffer that one line of generated code has written several times."""
    series = collections.defaultdict(list)
    for buffer in buffers:
        if buffer.origin:
            series[buffer.kernel, buffer.origin[1], buffer.has_passed].append(buffer)
    return [own for own in series.values() if len(own) > 1]


def align_turns(
    guessed: dict[Place, Buffer],
    sure: Mapping[Place, Buffer],
    places: Iterable[Place],
    buffers: Sequence[Buffer],
) -> None:
    """If a buffer holds a value in one turn, it holds that value in each. Nearness alone cannot
    tell the turns of a loop that converges apart, and loses a value that is far off."""
    all_series = _series_of(buffers)
    where = {
        x: (number, turn) for number, own in enumerate(all_series) for turn, x in enumerate(own)
    }
    runs = collections.defaultdict(list)
    for place in places:
        if len(place) > 2:
            runs[place[:2]].append(place)
    for own in runs.values():
        votes: collections.Counter[tuple[int, int]] = collections.Counter()
        for turn, place in enumerate(own):
            number, written = where.get(guessed.get(place), (0, -1))  # type: ignore[arg-type]
            votes[number, 1] += written == turn
            votes[number, -1] += written == len(own) - 1 - turn and len(all_series[number]) == len(
                own
            )
        for number, series in enumerate(all_series if own[-1] in sure else []):
            is_last = same_bits(series[-1].tensor.reshape(-1), sure[own[-1]].tensor.reshape(-1))
            votes[number, 1] += is_last and len(series) == len(own)
        (number, direction), count = votes.most_common(1)[0]
        # Noise may have given a loop a few more turns or fewer.
        if count >= (1 if count and len(all_series[number]) == len(own) else max(3, len(own) // 4)):
            pairs = zip(own, all_series[number][::direction])
            guessed.update((place, buffer) for place, buffer in pairs if place not in sure)
