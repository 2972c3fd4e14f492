"""Which value of the graph each kernel's buffer holds, found from the numbers alone.

Eager runs the graph, and a buffer is paired with the value that it is nearest to. Nearness only
says what to compare, and never that it is right: the judge holds each pair to the reference's
bounds, and drops a pair that the values after it show to be a mistake.
"""

from __future__ import annotations

import dataclasses
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from ..read.trace import all_inputs
from ..tensors import leaves, same_bits, storage_key, take
from .buffers import Buffer
from .distance import distance, distances
from .runs import Place, align_turns
from .truth import Replay, Truth

_NEAR = 0.1  # as a share of the value's typical size
_ROUGH = 0.6  # unrelated numbers are 1.4 apart
_LOOSE = 10  # times the usual distance of a pair
_SAMPLE, _SHORTLIST, _MOST_TRIALS, _MOST_PATHS = 128, 3, 24, 16
_WITH_BIAS = ("addmm", "baddbmm", "convolution")


def _kind(tensor: torch.Tensor, device: torch.device | None = None) -> Any:
    return tensor.dtype, tensor.numel(), device or tensor.device


def _is_dense(tensor: torch.Tensor) -> bool:
    order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    return bool(tensor.permute(order).is_contiguous())


def _adds_bias(node: Any) -> bool:
    name = node.target._opname
    return name in _WITH_BIAS and (name != "convolution" or node.args[2] is not None)


class _Group:
    """The buffers of one dtype and size. A few elements of each spare most whole comparisons."""

    def __init__(self, buffers: list[Buffer]) -> None:
        self.buffers, first = buffers, buffers[0].tensor
        home = buffers[0].home()
        self.places = torch.arange(_SAMPLE, device=home) * 2654435761 % first.numel()
        samples = [take(x.tensor, self.places.to(x.tensor.device)).to(home) for x in buffers]
        self.samples = torch.stack(samples)

    def near(self, value: torch.Tensor) -> Iterator[tuple[float, Buffer]]:
        rough = distances(take(value, self.places), self.samples).tolist()
        for place in sorted(range(len(rough)), key=rough.__getitem__)[:_SHORTLIST]:
            if rough[place] < _ROUGH:
                apart = distance(value, self.buffers[place].tensor)
                most = _ROUGH if value.numel() >= _SAMPLE else _NEAR * min(1, value.numel() / 8)
                if apart < most:  # few numbers agree by chance
                    yield apart, self.buffers[place]


@dataclasses.dataclass
class _Pin:
    """How a result of the call gives a value that lies in the same memory."""

    result: int
    strides: Sequence[int]  # of eager's result
    layout: tuple[Sequence[int], Sequence[int]]  # the value's sizes and strides

    def buffer(self, results: Sequence[Buffer | None]) -> Buffer:
        got = results[self.result]
        assert got
        own = got.tensor
        if any(a != b and size > 1 for a, b, size in zip(own.stride(), self.strides, own.shape)):
            own = own.new_empty_strided(own.shape, self.strides).copy_(own)
        return Buffer(got.kernel, own.as_strided(*self.layout))


@dataclasses.dataclass
class Pairing:
    """What one run of the graph has shown."""

    guessed: dict[Place, Buffer] = dataclasses.field(default_factory=dict)
    sure: dict[Place, Buffer] = dataclasses.field(default_factory=dict)  # those in the results
    distances: dict[Place, float] = dataclasses.field(default_factory=dict)  # of the guessed
    rough: dict[Place, Buffer] = dataclasses.field(default_factory=dict)  # alike, but not near
    far_results: int = 0
    pins: dict[Place, _Pin] = dataclasses.field(default_factory=dict)  # of the sure
    kinds: dict[Place, Any] = dataclasses.field(default_factory=dict)  # of every value, in order
    shapes: dict[Place, torch.Size] = dataclasses.field(default_factory=dict)
    path: list[int] = dataclasses.field(default_factory=list)  # through its control ops

    def score(self) -> int:
        return len(self.guessed) - self.far_results

    def closest(self) -> dict[Place, Buffer]:
        """Without the values that a fault before them has moved only a little."""
        usual = statistics.median_high([*self.distances.values(), 0])
        most = max(_LOOSE * usual, 1e-4)
        return {k: x for k, x in self.guessed.items() if self.distances.get(k, math.inf) <= most}

    def tensors(self) -> dict[Place, torch.Tensor]:
        return {place: buffer.tensor for place, buffer in (self.guessed | self.sure).items()}


class Plan:
    """A pairing without its data, for later calls that launch the same kernels."""

    def __init__(self, pairing: Pairing, buffers: Sequence[Buffer]) -> None:
        numbers = {buffer: number for number, buffer in enumerate(buffers)}
        self.guessed = {place: numbers[buffer] for place, buffer in pairing.guessed.items()}
        self.pins, self.shapes, self.path = pairing.pins, pairing.shapes, pairing.path

    def pairing(self, buffers: Sequence[Buffer], results: Sequence[Buffer | None]) -> Pairing:
        guessed = {place: buffers[number] for place, number in self.guessed.items()}
        sure = {place: pin.buffer(results) for place, pin in self.pins.items()}
        return Pairing(guessed, sure, shapes=self.shapes, path=self.path)

    def fill_gaps(self, pairing: Pairing, buffers: Sequence[Buffer]) -> None:
        """A buffer may now be too wrong to be near the value that it held in earlier calls."""
        taken = set(pairing.guessed.values())
        for place, number in self.guessed.items():
            is_free = place in pairing.shapes and place not in pairing.sure
            if is_free and buffers[number] not in taken:
                pairing.guessed.setdefault(place, buffers[number])


@dataclasses.dataclass
class Matcher:
    truth: Truth
    buffers: list[Buffer]
    results: Sequence[Buffer | None]  # the outputs, and then each input if the call changed it

    def __post_init__(self) -> None:
        alike: dict[Any, list[Buffer]] = {}
        for buffer in self.buffers:
            if buffer.tensor.numel():
                alike.setdefault(_kind(buffer.tensor, buffer.home()), []).append(buffer)
        self.groups = {kind: _Group(buffers) for kind, buffers in alike.items()}

    def _pin_results(self, eager: list[Any], writers: dict[Any, Any], found: Pairing) -> None:
        """A result is the value that was last written to its memory, if it holds all of that."""
        for number, (own, got) in enumerate(zip(eager, self.results)):
            if not got or not isinstance(own, torch.Tensor) or own.numel() == 0:
                continue
            if (own.dtype, own.shape) != (got.tensor.dtype, got.tensor.shape):
                continue
            found.far_results += distance(own, got.tensor) >= _NEAR
            place, layout, kind = writers.get(storage_key(own), (None, None, None))
            if kind == _kind(own) and layout[2] == own.storage_offset() and _is_dense(own):
                found.pins[place] = _Pin(number, own.stride(), layout[:2])
                found.sure[place] = found.pins[place].buffer(self.results)

    def _run(self, forced: Mapping[Place, torch.Tensor]) -> Pairing:
        found, writers = Pairing(), {}
        nearest: dict[Buffer, list[tuple[float, Place]]] = {}

        def look_at(place: Place, value: torch.Tensor) -> None:
            layout = (value.shape, value.stride(), value.storage_offset())
            writers[storage_key(value)] = place, layout, _kind(value) if _is_dense(value) else None
            if place[0] in self.truth.trace.given or "empty" in place[0].target.name():
                writers.pop(storage_key(value))
                return
            found.kinds[place], found.shapes[place] = _kind(value), value.shape
            group = self.groups.get(_kind(value))
            for apart, buffer in group.near(value) if group else []:
                if not (buffer.lacks_bias and _adds_bias(place[0])):
                    nearest.setdefault(buffer, []).append((apart, place))

        replay, inputs = Replay(self.truth.module), all_inputs(self.truth.capture)
        replay.prepare(self.truth, forced)
        replay.on_result = look_at
        self._pin_results([*leaves(replay.run(*inputs)), *inputs], writers, found)
        pairs = [
            (apart, place, buffer)
            for buffer, places in nearest.items()
            for apart, place in places
            if apart == min(apart for apart, _ in places) and place not in found.sure
        ]
        # A backward pass reads what it has computed again, and not what the forward pass had.
        pairs.sort(key=lambda pair: (pair[2].has_passed and not pair[2].is_saved, pair[0]))
        for apart, place, buffer in pairs:
            if apart < _NEAR:
                found.distances.setdefault(place, apart)
                found.guessed.setdefault(place, buffer)
            elif buffer.tensor.is_floating_point() and not buffer.has_passed:
                found.rough.setdefault(place, buffer)
        found.path = replay.runs.path
        align_turns(found.guessed, found.sure, found.kinds, self.buffers)
        return found

    def _trials(self, found: Pairing) -> Iterator[tuple[Place, Buffer]]:
        """Values after which nothing was paired, each with the free buffers that could be it."""
        closest = found.closest()
        leads_to_pair = {place[0] for place in closest}
        for node in reversed(self.truth.module.graph.nodes):
            if node in leads_to_pair:
                leads_to_pair.update(node.all_input_nodes)
        order = {buffer: number for number, buffer in enumerate(self.buffers)}
        paired = {*closest.values(), *(x for x in self.buffers if x.has_passed)}
        latest = max(map(order.__getitem__, paired), default=0)
        for result in found.sure.values():
            paired |= {x for x in self.buffers if same_bits(x.tensor, result.tensor)}
        for place, kind in found.kinds.items():
            if place[0] not in leads_to_pair and place not in found.sure and kind in self.groups:
                free = [buffer for buffer in self.groups[kind].buffers if buffer not in paired]
                alike = found.rough.get(place)
                free.sort(key=lambda x: (x is not alike, abs(order[x] - latest)))
                yield from ((place, buffer) for buffer in free[:_SHORTLIST])

    def _going_on_from(self, pairs: dict[Place, Buffer]) -> Pairing:
        found = self._run({place: buffer.tensor for place, buffer in pairs.items()})
        found.guessed |= {place: x for place, x in pairs.items() if place in found.kinds}
        return found

    def pair(self) -> Pairing:
        """A buffer that is only roughly like a value may be that value, gone wrong."""
        found = self._nearest_pairs()
        taken = set(found.guessed.values())
        found.guessed = {k: x for k, x in found.rough.items() if x not in taken} | found.guessed
        return found

    def _on_compiled_path(self) -> Pairing:
        """Noise may end a loop a turn sooner or later. The compiled values tell."""
        found = self._run({})
        for _ in range(_MOST_PATHS if found.path else 0):
            again = self._going_on_from(found.guessed)
            if again.path == found.path:
                break
            found = again
        return found

    def _nearest_pairs(self) -> Pairing:
        """Where the results are far from eager's, the two runs part somewhere.

        That may be a choice which noise has tipped, and going on from the compiled values passes
        it. Or it is a buffer too wrong to be near its value, and going on from that explains the
        buffers after it.
        """
        found = self._on_compiled_path()
        while found.far_results:
            again = self._going_on_from(found.guessed)
            if again.score() <= found.score():
                break
            found = again
        trials = self._trials(found) if found.far_results else iter(())
        for _, (place, buffer) in zip(range(_MOST_TRIALS), trials):
            try:
                tried = self._going_on_from(found.closest() | {place: buffer})
            except (RuntimeError, IndexError):  # such as an index that is out of range
                continue
            if tried.score() > found.score() + 1:
                return tried
        return found
