"""Judging inside a process that no tgdb has started: `tgdb.judging()` and `pytest --tgdb`."""

from __future__ import annotations

import contextlib
import importlib
import sys
import warnings
from collections.abc import Iterator

from ..result import Result
from .link import is_observed, link, settings
from .startup import install_hooks

_taken: list[Result] = []


def _take_ruling() -> Result:
    """On all that was judged since the last one."""
    answer = link().tell({"event": "ruling"})
    _taken.append(Result(answer["ruling"], answer["text"].rstrip()))
    return _taken[-1]


def rulings_since_last() -> list[Result]:
    """With those that were raised, which the program may have caught."""
    _take_ruling()
    rulings, _taken[:] = list(_taken), []
    return rulings


def raise_finding() -> None:
    """For the end of a compiled call, or of a backward pass."""
    __tracebackhide__ = True  # from pytest
    if link().has_finding:
        raise AssertionError(_take_ruling())


def start() -> None:
    is_first = not install_hooks.cache_info().currsize
    install_hooks()
    if is_first and "torch._dynamo" in sys.modules:
        importlib.import_module("tgdb.torch.live.earlier").observe_earlier_compiles()
    rulings_since_last()
    settings().is_paused = False


def stop() -> None:
    settings().is_paused = True


@contextlib.contextmanager
def block() -> Iterator[None]:
    if is_observed() or not settings().is_paused:  # its calls are judged already
        yield
        return
    start()
    try:
        yield
    except Exception as error:
        if link().has_finding:
            raise AssertionError(_take_ruling()) from error
        raise
    finally:
        stop()
    rulings = rulings_since_last()
    if rulings[-1].unchecked or rulings[-1].verdict in ("bug", "crash"):
        raise AssertionError(rulings[-1])
    if not any(x.json["checked"]["calls"] for x in rulings):
        warnings.warn("tgdb.judging() has judged nothing: no compiled call was made", stacklevel=3)
