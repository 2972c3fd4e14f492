"""Logs each op that the program runs outside its compiled functions."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ...errors import headline
from ...live.link import link, settings
from ...live.startup import after_import
from ..live.context import Mode, current
from .log import Log, Operands, is_plain, is_whole, log
from .ops import Op, Role, described
from .places import Line, Owner, innermost, line_at
from .screen import Screen, tensors_in

_NODES_KEPT = 1 << 18
_DETACH = torch.ops.aten.detach.default  # which is all that autograd does to store a gradient


@dataclasses.dataclass(slots=True)
class _Call:
    op: Op
    given: dict[str, Any]
    line: Line
    operands: Operands
    screen: Screen | None = None


class Recorder(TorchDispatchMode):  # type: ignore[misc,unused-ignore]
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call,unused-ignore]
        self.forward: dict[int, tuple[Line, str]] = {}  # the line and layer of autograd's nodes
        self.screened: set[Any] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """That would import it. No compiled function runs under this mode."""
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        op, kwargs = described(func), kwargs or {}
        if types and all(hasattr(x, "__tensor_flatten__") for x in types):
            return NotImplemented  # its ops on the tensors inside come here next
        if func is _DETACH and not types and torch._C._current_autograd_node():
            _note_gradient(args[0])
        if op.role is Role.NONE or types:
            return func(*args, **kwargs)
        line, layer = self._whereabouts()
        if not line:
            return func(*args, **kwargs)
        call = None
        with _leaving_out(op):
            call = self._before(op, args, kwargs, line, layer)
        returned = func(*args, **kwargs)
        with _leaving_out(op):
            if call:
                self._after(call, op.results(returned, call.given))
            elif op.role is not Role.COMPUTES and is_plain(returned):
                _note_new(op, returned, line)
        return returned

    def _whereabouts(self) -> tuple[Line | None, str]:
        """No line, if the op is no part of what the program runs eagerly."""
        if current.launches or current.mode is not Mode.COMPILED:
            return None, ""
        if torch._C._len_torch_dispatch_stack():  # a tracer's
            return None, ""
        frame: Any = inspect.currentframe()
        owner, frame = innermost(frame.f_back.f_back)
        if node := torch._C._current_autograd_node():
            is_tgdbs = owner is Owner.NOBODY and frame.f_code.co_name != "_run_backward"
            if is_tgdbs or "CompiledFunction" in node.name():
                return None, ""
            line, layer = self.forward.get(node._sequence_nr(), (line_at("", 0, False, False), ""))
            return line_at(line.file, line.number, True, False), layer
        if owner is not Owner.PROGRAM:
            return None, ""
        return line_at(frame.f_code.co_filename, frame.f_lineno, False, False), ""

    def _before(
        self, op: Op, args: Sequence[Any], keywords: dict[str, Any], line: Line, layer: str
    ) -> _Call | None:
        if op.role is not Role.COMPUTES or _is_loading_data():
            return None
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            log().leave_out("the ops in CUDA graphs", "no Python runs when those do")
            return None
        given, own = op.bind(args, keywords), log()
        read = [x for x in op.read(given) if is_plain(x)]
        if op.written:
            read = [x for x in read if not _is_unwritten(own, x)]
        operands = own.operands(read, line, may_be_input=not line.is_backward)
        operands.layer, operands.scalars = layer or operands.layer, op.scalars(given)
        call, key = _Call(op, given, line, operands), (op, line, operands.layer, operands.shapes)
        if key not in self.screened or _insists(own):
            self.screened.add(key)
            is_judged = op.kind(given) == "op" and any(x.is_floating_point() for x in read)
            if is_judged and (_insists(own) or Screen.is_affordable(read)):
                call.screen = Screen(op.run, args, keywords)
        if not line.is_backward:
            if len(self.forward) > _NODES_KEPT:
                self.forward = dict([*self.forward.items()][_NODES_KEPT // 2 :])
            self.forward.setdefault(torch.autograd._get_sequence_nr() - 1, (line, operands.layer))
        return call

    def _after(self, call: _Call, results: list[Any]) -> None:
        op, own = call.op, log()
        if op.is_copy and _has_moved(call.given["self"], results[0]):
            own.mark(results[0], call.operands.values[0], call.operands.layer)
            return
        if call.screen and (judged := op.meaningful(results)):
            call.screen.judge(judged, op.name, _insists(own))
        present = [(place, x) for place, x in enumerate(results) if x is not None]
        for number, (place, tensor) in enumerate(present):
            if is_plain(tensor):
                _add_result(own, call, tensor, (place, number), len(results))
            elif not tensor.is_meta:
                own.leave_out(f"the results of {op.name}", "they are not dense tensors")


def _add_result(
    own: Log, call: _Call, tensor: torch.Tensor, places: tuple[int, int], count: int
) -> None:
    """`places` are among all the op's results, and among those that it has made."""
    op, operands, screen, (place, number) = call.op, call.operands, call.screen, places
    before = own.mark_of(tensor) if op.written else None
    if op.is_each:
        operands = operands.of_each(place, count, before.layer if before else "")
        operands.scalars = op.scalars(call.given, place)
    if before and before.value is not None and not is_whole(tensor):
        values = [*operands.values, before.value]
        operands = dataclasses.replace(operands, values=values, is_partial=True)
    is_partial = not op.unread or not is_whole(tensor)
    has_holes = bool(before and before.has_holes and is_partial and not op.is_foreign)
    is_meaningless = (has_holes and not op.unread) or (place and op.has_workspace)
    name = f"{op.name}[{place}]" if place and not op.is_each else op.name
    rounding = screen.roundings[number] if screen and number < len(screen.roundings) else None
    where = own.place(name, op.kind(call.given), call.line, operands, tensor)
    value = own.add(where, operands, None if is_meaningless else tensor, rounding)
    own.mark(tensor, value, operands.layer).has_holes = has_holes
    if screen and screen.finding and screen.finding["result"] == number:
        _tell_wrong(own, value, call, screen.finding["graph"])


def _tell_wrong(own: Log, value: int, call: _Call, graph: str | None) -> None:
    own.note_wrong(value, {"graph": graph})
    about = call.line.as_json()
    site = {"function": call.op.name, "call": 1, "phase": about["phase"], "source": about["source"]}
    words = f"{call.op.name} is wrong in step {own.steps.number}, outside any compiled function"
    link().tell({"event": "mismatch", "site": site, "layer": "eager", "mismatch": words})


def _insists(own: Log) -> bool:
    return own.steps.is_at(settings().judged_step)


def _is_unwritten(own: Log, tensor: torch.Tensor) -> bool:
    mark = own.mark_of(tensor)
    return bool(mark and mark.has_holes and mark.value is None)


def _has_moved(source: torch.Tensor, copy: torch.Tensor) -> bool:
    """To another device, which a run on one device does not do."""
    is_same = is_plain(source) and is_plain(copy) and source.dtype == copy.dtype
    return is_same and source.is_contiguous() and is_whole(source)


def _is_loading_data() -> bool:
    """A loader's worker runs ahead of the program. Its batches come in as inputs."""
    return torch.utils.data.get_worker_info() is not None


def _note_gradient(tensor: torch.Tensor) -> None:
    """One from compiled code is no input of the program's."""
    if is_plain(tensor) and not log().mark_of(tensor):
        log().mark(tensor, None)


def _note_new(op: Op, tensor: torch.Tensor, line: Line) -> None:
    if _is_loading_data():
        return
    if op.role is Role.ALLOCATES:
        log().mark(tensor, None).has_holes = True
    else:
        log().declare(tensor, line)


class _leaving_out:
    """The program goes on, whatever becomes of its log."""

    def __init__(self, op: Op) -> None:
        self.op = op

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, trace: Any) -> bool:
        if isinstance(error, Exception):
            link().tell_unchecked(f"the recording of {self.op.name}", headline(error))
        return isinstance(error, Exception)


class _OtherThread(TorchDispatchMode):  # type: ignore[misc,unused-ignore]
    """Threads take turns by chance, so their values have no order that two runs would share."""

    supports_higher_order_operators = True
    _should_skip_dynamo = Recorder._should_skip_dynamo

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        op, frame = described(func), inspect.currentframe()
        is_programs = frame and innermost(frame.f_back)[0] is Owner.PROGRAM
        if op.role is Role.COMPUTES and is_programs and current.mode is Mode.COMPILED:
            _tell_of_threads()
        return func(*args, **(kwargs or {}))


@functools.cache
def _tell_of_threads() -> None:
    link().tell_unchecked(
        "the ops of other threads", "only the one that imports PyTorch is recorded"
    )


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Under any mode, PyTorch would compile other code, or none."""
    modes = [
        torch._C._pop_torch_dispatch_stack(None)
        for _ in range(torch._C._len_torch_dispatch_stack())
    ]
    is_own = [isinstance(mode, (Recorder, _OtherThread)) for mode in modes]
    others = [mode for mode, own in zip(modes, is_own) if not own]
    for mode in reversed(others):
        torch._C._push_on_torch_dispatch_stack(mode)
    try:
        yield
    finally:
        for _ in others:
            torch._C._pop_torch_dispatch_stack(None)
        for mode in reversed(modes):
            torch._C._push_on_torch_dispatch_stack(mode)


def note_unseen(value: Any) -> None:
    """Something that is not logged may have written these."""
    for tensor in tensors_in(value):
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and is_plain(tensor):
            mark = log().mark_of(tensor)
            log().mark(tensor, None, mark.layer if mark else "")


def _watch_triton(jit: Any) -> None:
    run = jit.JITFunction.run

    @functools.wraps(run)
    def launch(*args: Any, **keywords: Any) -> Any:
        if not current.call and not current.launches and current.mode is Mode.COMPILED:
            note_unseen([args, keywords])
        return run(*args, **keywords)

    jit.JITFunction.run = launch


def _start_thread(start: Callable[[Any], None], thread: Any) -> None:
    frame: Any = inspect.currentframe()
    if innermost(frame.f_back.f_back)[0] is Owner.PROGRAM:
        thread.run = functools.partial(_run_watched, thread.run)
    start(thread)


def _run_watched(run: Callable[[], None]) -> None:
    torch._C._push_on_torch_dispatch_stack(_OtherThread())  # type: ignore[no-untyped-call,unused-ignore]
    try:
        run()
    finally:
        torch._C._pop_torch_dispatch_stack(None)


def install() -> None:
    torch._C._push_on_torch_dispatch_stack(Recorder())
    start = threading.Thread.start
    threading.Thread.start = lambda self: _start_thread(start, self)  # type: ignore[method-assign]
    after_import("triton.runtime.jit", _watch_triton)
