"""The calls of the functions and modules that the program gives to torch.compile."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import inspect
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ...live import judging, sources
from ...live.link import link, settings
from ..record import compiled as logged
from .context import Call, Mode, current, having
from .crashes import tell_crash
from .tracer import TracerCheck, run_eagerly

__all__ = ["as_a_call", "is_pytorchs_own", "observed_function", "observing", "run_eagerly"]

# PyTorch runs torch.cond and its kin eagerly by compiling them.
_OWN_ENDS = ("torch._higher_order_ops", "torch.nn.attention")


@dataclasses.dataclass
class _Function:
    calls: int = 0
    judged: int = 0
    compiling: set[int] = dataclasses.field(default_factory=set)  # the calls that did


_functions: weakref.WeakKeyDictionary[Any, _Function] = weakref.WeakKeyDictionary()
_calls_by_name: collections.Counter[tuple[str | None, str]] = collections.Counter()


def _as_written(function: Any) -> Any:
    """The user's function or module, below the wrappers of PyTorch and of decorators."""
    while isinstance(function, functools.partial):
        function = function.func
    if not isinstance(function, torch.nn.Module):
        function = inspect.unwrap(function, stop=lambda x: hasattr(x, "__self__"))
    owner = getattr(function, "__self__", None)
    is_call = isinstance(owner, torch.nn.Module) and "call" in function.__name__
    return owner if is_call else function


def _name_of(function: Any) -> str:
    if isinstance(function, torch.nn.parallel.DistributedDataParallel):
        function = function.module
    name = getattr(function, "__qualname__", None) or type(function).__qualname__
    return name.rpartition("<locals>.")[2]


def _begin(function: Any, name: str) -> Call:
    """A method's calls are counted by its object, and a function's by its code."""
    key = getattr(function, "__self__", None)
    key = key if isinstance(key, torch.nn.Module) else getattr(function, "__code__", function)
    try:
        own = _functions.setdefault(key, _Function())
    except TypeError:
        own = _functions.setdefault(type(key), _Function())
    own.calls += 1
    test = os.environ.get("PYTEST_CURRENT_TEST")
    _calls_by_name[test, name] += 1
    is_recorded = bool(settings().recording)
    is_judged = logged.is_worth_judging(own.calls) if is_recorded else settings().selects(own.calls)
    if is_judged:
        own.judged += 1
        link().tell({"event": "call", "is_first": own.judged == 1})
    elif is_recorded:
        link().tell({"event": "logged"})
    source = sources.definition_of(getattr(function, "forward", function))
    call = Call(name, own.calls, source or sources.calling_line(), _calls_by_name[test, name], test)
    call.counts, call.is_judged, call.is_only_logged = own, is_judged, is_recorded and not is_judged
    _tell_counts(call)
    return call


def _tell_counts(call: Call) -> None:
    if settings().is_interactive:
        counts = {"calls": call.counts.calls, "recompiles": max(len(call.counts.compiling) - 1, 0)}
        row = {"name": call.function, "source": call.source, "rank": call.site()["rank"]} | counts
        link().tell({"event": "function", "key": f"{os.getpid()} {id(call.counts)}", "row": row})


def note_compile() -> None:
    """A call with graph breaks compiles several graphs, and that is no recompile."""
    if current.call:
        current.call.counts.compiling.add(current.call.number)
        _tell_counts(current.call)


@contextlib.contextmanager
def as_a_call(module: Any, name: str) -> Iterator[Call]:
    """The call that is under way; or for a graph that the program calls itself, a new one."""
    if current.call:
        yield current.call
        return
    with having(call=_begin(module, name)):
        assert current.call
        yield current.call


def is_pytorchs_own() -> bool:
    return current.is_pytorchs_own


@torch._dynamo.disable  # type: ignore[untyped-decorator,unused-ignore]
def _observe(function: Any, compiled: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    written = _as_written(function)
    call = _begin(written, _name_of(written))
    if not call.is_judged:
        with having(call=call):
            return compiled(*args, **keywords)
    with logged.charged_to(call):
        return _judge(call, function, compiled, args, keywords)


def _judge(call: Call, function: Any, compiled: Any, args: Any, keywords: dict[str, Any]) -> Any:
    check = TracerCheck(call, function, compiled, args, keywords)
    try:
        with having(call=call):
            result = compiled(*args, **keywords)
    except Exception as error:
        if check.is_compilers_fault(error):
            tell_crash(call.site(), error, call.failing_graph)
        else:
            check.tell_of_shared_error()
        raise
    check.tell(result)
    judging.raise_finding()
    return result


@torch._dynamo.disable  # type: ignore[untyped-decorator,unused-ignore]
def _record(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    with logged.around_call([args, keywords]) as results:
        results.append(function(*args, **keywords))
    return results[0]


def observed_function(original: Callable[..., Any], context: Any, function: Any) -> Any:
    compiled = original(context, function)
    is_compiled = getattr(context, "callback", None) and not getattr(context, "export", False)
    if not is_compiled or not inspect.isfunction(compiled):  # a module's comes through here later
        return compiled
    return observing(compiled)


def _is_pytorchs_helper(function: Any) -> bool:
    """A public function, such as flex_attention, is one that the user has compiled."""
    module, name = str(getattr(function, "__module__", "")), getattr(function, "__name__", "_")
    is_public = name[0] != "_" and hasattr(sys.modules.get(module), name)
    return module.startswith(_OWN_ENDS) and not (is_public and inspect.isfunction(function))


def observing(compiled: Any) -> Any:
    """Of the function that Dynamo has put around the user's."""
    plain = compiled._torchdynamo_orig_callable
    is_own, is_recorded = _is_pytorchs_helper(_as_written(plain)), bool(settings().recording)

    @functools.wraps(compiled)
    def observed(*args: Any, **keywords: Any) -> Any:
        """Dynamo may be at work around this, and would compile any other function called here."""
        if is_recorded and not current.is_logged:
            return _record(observed, args, keywords)
        if is_own:
            before, current.is_pytorchs_own = current.is_pytorchs_own, True
            try:
                return compiled(*args, **keywords)
            finally:
                current.is_pytorchs_own = before
        if current.mode is Mode.UNCOMPILED:
            return plain(*args, **keywords)
        if current.call or current.mode is not Mode.COMPILED:
            return compiled(*args, **keywords)
        return _observe(plain, compiled, args, keywords)

    observed._torchdynamo_wrapper_id = id(observed)  # type: ignore[attr-defined]
    torch._dynamo.eval_frame.skip_code(observed.__code__)  # type: ignore[attr-defined]
    return observed
