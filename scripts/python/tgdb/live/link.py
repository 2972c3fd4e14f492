"""A process's connection to the tgdb that observes it. core/target/python/observer.c answers."""

from __future__ import annotations

import contextlib
import dataclasses
import faulthandler
import functools
import gc
import io
import itertools
import json
import os
import shutil
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..bridge.channel import Channel, Handler
from . import server, sources

Header = dict[str, Any]


@dataclasses.dataclass
class Settings:
    """What the user asked of tgdb."""

    first_call: int = 1
    last_call: int | None = None
    every: int | None = None
    switch: str | None = None  # in a trial of bisection: Python that switches a layer off
    is_paused: bool = False  # as it is outside `tgdb.judging()`
    is_interactive: bool = False  # under the prompt
    skips_cuda_graphs: bool = False  # which would not feel the prompt's changes
    isolation: Header | None = None  # the launch to save for a debugger, and the `folder`
    recording: str | None = None  # the folder of `tgdb record`
    judged_step: int | None = None  # in which a recording has each of eager's ops judged

    def selects(self, call: int) -> bool:
        is_in_range = self.first_call <= call <= (self.last_call or call)
        is_due = (call - self.first_call) % (self.every or 1) == 0
        return not self.is_paused and is_in_range and is_due

    def chooses_calls(self) -> bool:
        return bool(self.every or self.last_call)


def is_observed() -> bool:
    """By a tgdb that has started this program. If not, the link starts one of its own."""
    return "TGDB_OBSERVER" in os.environ


@functools.cache
def settings() -> Settings:
    if not is_observed():
        return Settings(is_paused=True)
    return Settings(**json.loads((Path(os.environ["TGDB_OBSERVER"]) / "settings.json").read_text()))


@dataclasses.dataclass
class Loan:
    """The tensors of a message. They stay where they are, and tgdb asks for what it needs."""

    tensors: Sequence[Any]  # alive until the answer
    places: Sequence[tuple[str, list[int], int, int]]  # dtype, shape, address, and device or -1
    handlers: Mapping[str, Handler]  # by verb
    run: Callable[[Callable[[], Header]], Header]  # gives the handlers the setting that they need


def _json(header: Header) -> bytes:
    return json.dumps(header, ensure_ascii=False).encode(errors="replace")


def _flush_files() -> None:
    """What the program has written so far must not be lost when it is stopped."""
    for stream in [x for x in gc.get_objects() if issubclass(type(x), io.IOBase)]:
        with contextlib.suppress(Exception):
            stream.flush()


class Link:
    def __init__(self) -> None:
        home = Path(os.environ["TGDB_OBSERVER"]) if is_observed() else server.folder()
        self.last_launch: Header = {}
        self.has_finding = False  # since the last ruling, where this process asks for those
        self.folder = home / str(os.getpid())
        self.folder.mkdir(exist_ok=True)
        self.socket = socket.socket(socket.AF_UNIX)
        near = os.open(home, os.O_PATH)  # a socket's own path may have only 107 bytes
        self.socket.connect(f"/proc/self/fd/{near}/socket")
        os.close(near)
        self.channel = Channel(self.socket.makefile("rwb"))
        self.lock, self.serials = threading.RLock(), itertools.count(1)
        self.activity = os.open(self.folder / "activity", os.O_WRONLY | os.O_CREAT)
        if is_observed() and not faulthandler.is_enabled():
            log = os.open(self.folder / "log", os.O_WRONLY | os.O_CREAT)
            faulthandler.enable(log, all_threads=False)
        greeting = {"event": "hello", "python": sys.executable, "folder": str(self.folder)}
        self.tell(greeting | sources.of_process())

    def new_path(self) -> Path:
        return self.folder / str(next(self.serials))

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for the files of one message. tgdb has read them when it answers."""
        folder = self.new_path()
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def note_activity(self, site: Header | None, **details: Any) -> None:
        """What tgdb reads if this process dies or hangs. None says that no compiler is at work."""
        if details.get("kernel"):
            self.last_launch = {
                "site": site,
                "kernel": details["kernel"],
                "launch": details["launch"],
            }
        text = json.dumps({"site": site} | details) if site else ""
        os.pwrite(self.activity, f"{text}\0".encode(), 0)

    def tell(
        self,
        header: Header,
        loan: Loan | None = None,
        save: Callable[[Path], Header] | None = None,
        stages: Callable[[], Header] | None = None,
    ) -> Header:
        """Waits for the answer, and ends the process if tgdb says so.

        Meanwhile tgdb may ask for `save`, which puts what a repro needs into a folder, and for the
        `stages` of the call's compile.
        """
        with self.lock, contextlib.ExitStack() as folders:
            handlers = {
                "save": lambda _: _json(
                    save(folders.enter_context(self.scratch())) if save else {}
                ),
                "stages": lambda _: _json(stages() if stages else {}),
                **(loan.handlers if loan else {}),
            }
            try:
                self.channel.send(header | {"lent": loan.places if loan else []})
                serve = functools.partial(self.channel.serve, handlers)
                answer = loan.run(serve) if loan else serve()
            except BaseException as error:
                self._break_off(error)
            self.has_finding = answer.get("has_finding", False)
            if answer.get("stops"):
                self.leave()
            return answer

    def _break_off(self, error: BaseException) -> NoReturn:
        """A message that is cut short, as by Ctrl-C, spoils the connection. A process that has
        started its own tgdb lives on, and gets another."""
        has_ended = isinstance(error, (OSError, EOFError))
        if not is_observed():
            self.socket.shutdown(socket.SHUT_RDWR)
            link.cache_clear()
            server.folder.cache_clear()
        elif has_ended:
            self.leave()
        if has_ended:
            raise ConnectionError("the tgdb program has ended") from error
        raise error

    def leave(self) -> NoReturn:
        _flush_files()
        os._exit(1)

    def tell_unchecked(self, what: str, why: str) -> None:
        self.tell({"event": "unchecked", "what": what, "why": why})


@functools.cache
def link() -> Link:
    return Link()


def _forget_parents_link() -> None:
    """While a child held the socket, tgdb would not see its parent end."""
    if link.cache_info().currsize:
        os.close(link().socket.detach())
        link.cache_clear()


os.register_at_fork(after_in_child=_forget_parents_link)
