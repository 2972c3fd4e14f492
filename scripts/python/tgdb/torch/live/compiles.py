"""For the prompt: the steps of each of the program's compiles.

The program's own compile is left alone, and may come from a cache. A second one is watched. That
happens in a fork, at the same time and without building kernels; or with a GPU, afterwards.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch

from ...bridge.stages import stages_as_json
from ...live.link import Header
from ...target import Stage
from ..inductor.back_half import Generated
from ..inductor.code import Launch
from ..inductor.provenance import Provenance
from ..inductor.stages import Recorder
from .context import Mode, having
from .isolation import end_worker_threads, start_worker_threads
from .listing import Listing

_Key = tuple[str, str, str]  # the node of Dynamo's graph, its Python stack, and the ATen op
_STAND_IN = re.compile(r"( //|  #)? ?@(\d+)@")


def _key_of(node: Any, op: Any) -> _Key:
    root = node
    while sources := getattr(root, "from_node", None) or getattr(root, "meta", {}).get("from_node"):
        root = sources[0]
    stack = node.meta.get("stack_trace") or ""
    return root.name, stack, str(getattr(op, "_opname", "")).strip("_")


class _Provenance(Provenance):
    """The graph that is judged is traced later, and for each call. So an owner is only a key."""

    def __init__(self) -> None:
        self.numbers: dict[_Key, int] = {}
        self.names = []

    def owner(self, node: Any) -> int | None:
        if not node.meta.get("stack_trace") or node.op in ("placeholder", "output"):
            return None
        key = _key_of(node, node.meta.get("original_aten"))
        if key not in self.numbers:
            self.numbers[key] = len(self.names)
            self.names.append(f"@{len(self.names)}@")
        return self.numbers[key]

    def match_values(self, graph: Any) -> None:
        pass


def _names_for(keys: Sequence[_Key], listing: Listing) -> list[str]:
    """Each gets the last node that agrees with it in the most."""
    known: dict[Any, str] = {}
    for (node, index), name in listing.names.items():
        if index == 0 and node.op == "call_function":
            root, stack, op = _key_of(node, node.target)
            known |= dict.fromkeys([(root, stack, op), (root, stack), (stack, op), stack], name)
    choices = ([(root, stack, op), (root, stack), (stack, op), stack] for root, stack, op in keys)
    return [next((known[x] for x in choice if x in known), "") for choice in choices]


@dataclasses.dataclass
class Record:
    changes: list[Stage] = dataclasses.field(default_factory=list)
    ends: list[int] = dataclasses.field(default_factory=list)  # as in Recorder
    generated: list[Generated] = dataclasses.field(default_factory=list)
    keys: list[_Key] = dataclasses.field(default_factory=list)

    def as_json(self, is_backward: bool, launches: Sequence[Launch], listing: Listing) -> Header:
        start, end = [0, *self.ends, len(self.changes), 0][is_backward:][:2]
        own = [*self.generated[is_backward:], Generated({}, [])][0]
        last = Stage("codegen", "", kernels=own.launched(launches), buffers=own.buffers)
        found = stages_as_json(self.changes[start:end])
        found |= {key: stages_as_json([last])[key] for key in ("kernels", "buffers")}
        names = _names_for(self.keys, listing)

        def named(match: re.Match[str]) -> str:
            name = names[int(match[2])]
            return f"{match[1]} {name}" if match[1] and name else name

        return dict(json.loads(_STAND_IN.sub(named, json.dumps(found))))


@contextlib.contextmanager
def recording() -> Iterator[Record]:
    """Of the compile in the block, which uses no cache of graphs and includes any backward pass."""
    origins, record = _Provenance(), Record()
    recorder = Recorder(origins)
    at_once = {"enable_autograd_cache": False, "force_non_lazy_backward_lowering": True}
    try:
        with (
            torch._inductor.config.patch(fx_graph_cache=False),
            torch._functorch.config.patch(at_once),
            having(is_in_backend=True, mode=Mode.UNSEEN),
            recorder.watching(),
        ):
            yield record
    finally:
        record.changes, record.ends = recorder.changes, recorder.ends
        record.generated, record.keys = recorder.generated, list(origins.numbers)


def recorded(compiler: Callable[[], Any]) -> Record:
    """If the compile fails, what came before is still of use."""
    with recording() as record, contextlib.suppress(Exception):
        compiler()
    return record


def _record_and_exit(compiler: Callable[[], Any], file: Any) -> None:
    try:
        for stream in 0, 1, 2:
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        start_worker_threads()
        with mock.patch.object(torch._inductor.async_compile.AsyncCompile, "cpp_pybinding"):
            pickle.dump(recorded(compiler), file)
        file.flush()
    finally:
        os._exit(0)


def recorded_in_fork(compiler: Callable[[], Any]) -> Callable[[], Record]:
    """Gives what waits for it. The fork is a grandchild, so the program never has to reap it."""
    file, (end, held) = os.fdopen(os.memfd_create("tgdb"), "w+b"), os.pipe()
    end_worker_threads()
    if not (child := os.fork()):
        if not os.fork():
            _record_and_exit(compiler, file)
        os._exit(0)
    os.close(held)
    os.waitpid(child, 0)

    def result() -> Record:
        with file, os.fdopen(end, "rb") as pipe, contextlib.suppress(EOFError, pickle.PickleError):
            pipe.read()
            file.seek(0)
            record: Record = pickle.load(file)
            return record
        return Record()

    return result
