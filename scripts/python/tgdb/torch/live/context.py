"""What each thread of the program is in the middle of, and where tgdb does its own work."""

from __future__ import annotations

import concurrent.futures
import contextlib
import contextvars
import dataclasses
import enum
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch

from ...errors import UnavailableError, headline
from ...live.link import Header, link

T = TypeVar("T")


class Mode(enum.Enum):
    COMPILED = enum.auto()  # as the program wants it
    EAGER_GRAPHS = enum.auto()  # Dynamo runs, and its graphs run op by op
    UNCOMPILED = enum.auto()
    UNSEEN = enum.auto()  # compiled, and left out by a flag or made by PyTorch for its own ends


@dataclasses.dataclass
class Call:
    """One call of a compiled function."""

    function: str
    number: int
    source: str | None
    ordinal: int = 0  # among the calls, in its test, of all the functions with that name
    test: str | None = None  # as pytest names it
    counts: Any = None  # of its function
    is_judged: bool = True
    is_only_logged: bool = False  # by `tgdb record`. A graph that is new in it is still judged
    backend: str | None = None  # the name of its latest graph's, unless that is Inductor
    compiler_error: Exception | None = None  # from a backend, or from the code that it made
    failing_graph: Callable[[Any], Header] | None = None  # saves the graph behind that error

    def site(self, phase: str = "forward") -> Header:
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        rank = torch.distributed.get_rank() if is_distributed else None
        place = {"function": self.function, "call": self.number, "source": self.source}
        place |= {"phase": phase, "rank": rank, "backend": self.backend}
        return place | {"ordinal": self.ordinal, "test": self.test}

    def tell_unchecked(self, part: str, error: Exception) -> None:
        why = str(error) if isinstance(error, UnavailableError) else headline(error)
        link().tell_unchecked(f"{part} of {self.function}", why)


class _Thread(threading.local):
    mode = Mode.COMPILED
    call: Call | None = None
    is_in_backend = is_pytorchs_own = False
    skips_backends = False  # in a fork, whose compiles would be thrown away
    is_first_graph_new: bool | None = None  # of a run in a fork, once it has come to a graph
    has_graph_raised = False  # when it was run op by op
    shown: Any = None  # unless None, collects the values of the graphs that run op by op
    launches: Any = None  # collects what the running kernels write
    listener: Any = None  # hears the calls of a wrapper in C++
    is_logged = False  # inside a compiled function, under `tgdb record`
    is_in_kernel = False  # of a custom op, whose own calls of others are its affair


current = _Thread()


@contextlib.contextmanager
def having(**fields: Any) -> Iterator[None]:
    before = {name: getattr(current, name) for name in fields}
    vars(current).update(fields)
    try:
        yield
    finally:
        vars(current).update(before)


def note_graph(is_new: bool) -> None:
    if current.is_first_graph_new is None:
        current.is_first_graph_new = is_new


def generator_states() -> list[torch.Tensor]:
    on_gpu = [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
    return [torch.get_rng_state(), *on_gpu]


def set_generator_states(states: list[torch.Tensor]) -> None:
    for state, put in zip(states, (torch.set_rng_state, torch.cuda.set_rng_state)):
        put(state)


def aside(work: Callable[[], T]) -> T:
    """Does tgdb's own work, while the program waits.

    A new thread has none of the program's modes, hooks or autocast, and Dynamo does not see it.
    It keeps the context variables, which hold PyTorch's settings.
    """
    device = torch.cuda.current_device() if torch.cuda.is_initialized() else None

    def run() -> T:
        current.mode, current.is_logged = Mode.UNSEEN, True
        if device is not None:
            torch.cuda.set_device(device)
            torch.cuda.synchronize()
        states = generator_states()
        try:
            with warnings.catch_warnings(), torch.autograd.set_multithreading_enabled(False):
                warnings.simplefilter("ignore")
                with torch.no_grad():
                    return work()
        finally:
            set_generator_states(states)
            if device is not None:
                torch.cuda.synchronize()

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.copy_context().run, run).result()
