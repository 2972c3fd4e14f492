"""The backward pass of a compiled call, held against the derivative of the forward pass that ran.

Hooks on the call's own nodes in autograd's graph copy the gradients that come in and go out. The
program's graph stays as it is, so its gradients add up in the same order.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

from ...errors import UnavailableError
from ...live import judging
from ...live.link import link
from .. import subclasses
from ..read.capture import Capture
from ..record import compiled as logged
from ..tensors import autograd_nodes
from . import gradient_paths
from .buffers import Buffer
from .context import Mode, aside, current, having
from .crashes import tell_crash
from .launches import Launches, fingerprint
from .recording import Recording, Results, as_result, last_writers

if TYPE_CHECKING:
    from .graphs import GraphCall

# A node of autograd's, by its sequence number or its variable, and which of its inputs.
Edge = tuple[Any, int]

_under_way: list[_Pass] = []  # those that the running backward passes have reached


def _key(node: Any) -> Any:
    """Holding the nodes themselves from their own hooks would keep them alive for ever."""
    return id(node.variable) if hasattr(node, "variable") else (node.name(), node._sequence_nr())


def _edge_of(tensor: torch.Tensor) -> Edge:
    return (_key(tensor.grad_fn), tensor.output_nr) if tensor.grad_fn else (id(tensor), 0)


def _is_wanted(node: Any) -> bool:
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:  # which is its answer for a leaf that autograd.grad asks for
        return True


@dataclasses.dataclass(eq=False)
class _Pass:
    """One backward pass through one call."""

    watcher: Watcher
    launches: Launches
    task: int
    arrived: dict[Edge, torch.Tensor] = dataclasses.field(default_factory=dict)
    sent: dict[Edge, Buffer | None] = dataclasses.field(default_factory=dict)
    is_running: bool = False
    is_last: bool = False  # autograd then frees what the compiled pass needs
    files: contextlib.ExitStack = dataclasses.field(default_factory=contextlib.ExitStack)

    def capture(self) -> Capture:
        """What reached an output from inside the call is not part of the gradient given to it."""
        gradients = {}
        for edge, place in self.watcher.output_places.items():
            if edge in self.arrived:
                inner = self.sent.get(edge)
                gradients[place] = (
                    self.arrived[edge] - inner.at_home() if inner else self.arrived[edge]
                )
        places = list(self.watcher.input_places.values())
        forward = self.watcher.forward.capture
        overwritten = self.watcher.overwritten
        return dataclasses.replace(
            forward, gradients=gradients, trainable=places, overwritten=overwritten
        )

    def save_before(self) -> None:
        """It asks for the gradients that most passes give, so that one trace serves twice."""
        forward, folder = self.watcher.forward, self.files.enter_context(link().scratch())
        if forward.is_released or forward.call.is_only_logged:
            return
        with contextlib.suppress(Exception):
            forward.originals.recover()
            capture = self.capture()
            capture.differentiated = capture.trainable
            truth = forward.graph.truth(capture, forward.originals)
            self.launches.files = forward.crash_files(truth, folder)

    def _gradients(self, capture: Capture) -> list[Buffer | None]:
        """A gradient that was asked for and did not come counts as zero."""
        return [
            (self.sent[edge] or Buffer("", torch.zeros_like(capture.inputs[place])))
            if edge in self.sent
            else None
            for edge, place in self.watcher.input_places.items()
        ]

    def _from_forward_pass(self, buffer: Buffer) -> Buffer:
        is_saved = fingerprint(buffer.tensor) in self.launches.given
        return dataclasses.replace(buffer, has_passed=True, is_saved=is_saved)

    def _recording(self, capture: Capture) -> Recording:
        forward = self.watcher.forward
        forward.originals.recover()
        gradients = self._gradients(capture)
        capture.differentiated = [place for place, got in zip(capture.trainable, gradients) if got]
        results = Results(_flattened([*filter(None, gradients)]))
        buffers = [*map(self._from_forward_pass, forward.launches.buffers), *self.launches.buffers]
        truth = forward.truth(capture, self.launches)
        return Recording(truth, buffers, results, self.files.enter_context(link().scratch()))

    def judge(self) -> None:
        forward = self.watcher.forward
        try:
            capture = aside(self.capture)
            if not capture.gradients or not self.sent.keys() & self.watcher.input_places.keys():
                return
            recording = aside(lambda: self._recording(capture))
        except Exception as error:
            forward.call.tell_unchecked("the backward pass", error)
        else:
            forward.tell(recording, self.launches, capture)
            judging.raise_finding()

    def blame(self, error: Exception) -> None:
        """An error counts unless the uncompiled backward pass would have one too."""
        forward = self.watcher.forward
        if self.launches.has_inductor or _is_from_compiler(error):
            capture = aside(self.capture)
            with contextlib.suppress(UnavailableError):
                aside(forward.originals.recover)
                aside(lambda: forward.truth(capture))
                save = functools.partial(forward.save, capture)
                tell_crash(self.launches.site, error, save)


def _flattened(gradients: list[Buffer]) -> list[Buffer | None]:
    parts = subclasses.flattened([gradient.tensor for gradient in gradients])
    kernels = itertools.chain((gradient.kernel for gradient in gradients), itertools.repeat(""))
    return [*map(Buffer, kernels, parts)]


def _frees_saved_tensors() -> bool:
    """Of the node that is about to run."""
    with contextlib.suppress(RuntimeError):  # they are gone already
        has_saved = bool(torch._C._current_autograd_node()._raw_saved_tensors)
        return has_saved and not torch._C._autograd._get_current_graph_task_keep_graph()
    return False


def _is_from_compiler(error: Exception) -> bool:
    return isinstance(error, torch._dynamo.exc.TorchDynamoException)


class Watcher:
    def __init__(self, forward: GraphCall) -> None:
        self.forward = forward
        self.outputs: list[Any] = []
        trainable = {place: forward.inputs[place] for place in forward.capture.trainable}
        self.versions = {place: x._version for place, x in trainable.items()}
        self.input_places = {_edge_of(x): place for place, x in reversed(trainable.items())}
        self.input_places = dict(sorted(self.input_places.items(), key=lambda item: item[1]))
        self.output_places: dict[Edge, int] = {}
        self.overwritten: list[int] = []
        self.first_node = torch.autograd._get_sequence_nr()

    def attach(self) -> None:
        """An input that the call overwrote is one more result, with a place after the outputs."""
        inputs = self.forward.inputs
        self.overwritten = [k for k, old in self.versions.items() if inputs[k]._version != old]
        results: list[Any] = [
            *self.outputs,
            *(x if k in self.overwritten else 0 for k, x in enumerate(inputs)),
        ]
        nodes = autograd_nodes(results, self.first_node)
        gradient_paths.note_outputs(self.forward, self.outputs, nodes)
        self.outputs = []
        for place, result in enumerate(results):
            if torch.is_tensor(result) and any(result.grad_fn is node for node in nodes):
                self.output_places.setdefault(_edge_of(result), place)
        for node in nodes:
            edges = [inner and (_key(inner), index) for inner, index in node.next_functions]
            node.register_prehook(torch._dynamo.disable(functools.partial(self._enter, _key(node))))
            node.register_hook(torch._dynamo.disable(functools.partial(self._leave, edges)))

    def _pass(self) -> _Pass:
        task = torch._C._current_graph_task_id()
        own = next((x for x in _under_way if x.watcher is self and x.task == task), None)
        if not own:
            kinds = {(x.tensor.dtype, x.tensor.numel()) for x in self.forward.launches.buffers}
            launches = Launches(self.forward.call.site("backward"), earlier_kinds=kinds)
            own = _Pass(self, launches, task)
            _under_way.append(own)
        return own

    def _enter(self, key: Any, gradients: Sequence[Any]) -> None:
        own = self._pass()
        for index, gradient in enumerate(gradients):
            if gradient is not None and (key, index) in self.output_places:
                own.arrived[key, index] = gradient.detach().clone()
        if "CompiledFunction" in key[0]:
            own.is_last = _frees_saved_tensors()
            aside(own.save_before)
        own.is_running, current.launches = True, own.launches
        own.launches.note_activity()

    def _leave(self, edges: list[Edge | None], gradients: Sequence[Any], _: Any) -> None:
        own = self._pass()
        own.is_running, current.launches = False, None
        link().note_activity(None)
        nodes = [inner for inner, _ in torch._C._current_autograd_node().next_functions]
        writers = last_writers(own.launches.buffers)
        for edge, node, gradient in zip(edges, nodes, gradients):
            if edge and _is_wanted(node):
                new, old = as_result(gradient, writers, copies=True), own.sent.get(edge)
                own.sent[edge] = (
                    Buffer("", old.at_home() + new.at_home()) if old and new else new or old
                )


def _run_backward(original: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Judges the calls that a backward pass went through, once it has ended."""
    first, paths = len(_under_way), gradient_paths.before_backward(args)
    try:
        result = original(*args, **keywords)
    except Exception as error:
        gradient_paths.after_backward(paths, error)
        _finish(first, error)
        raise
    gradient_paths.after_backward(paths, None)
    _finish(first, None)
    return result


@torch._dynamo.disable  # type: ignore[untyped-decorator,unused-ignore]
def _finish(first: int, error: Exception | None) -> None:
    passes, _under_way[first:] = _under_way[first:], []
    if error and passes:
        current.launches = None
        link().note_activity(None)
    for own in passes:
        with own.files, having(mode=Mode.UNSEEN):
            if error and own.is_running:
                own.blame(error)
            elif not error:
                with logged.charged_to(own.watcher.forward.call):
                    own.judge()
        if own.is_last and not error:
            own.watcher.forward.release()


@functools.cache
def _watch_engine() -> None:
    torch._dynamo.eval_frame.skip_code(_run_backward.__code__)
    engine = torch.autograd._engine_run_backward
    torch.autograd._engine_run_backward = functools.partial(_run_backward, engine)


@contextlib.contextmanager
def watch_backward(forward: GraphCall) -> Iterator[Watcher]:
    """The block runs the forward pass, and gives the watcher its outputs."""
    watcher = Watcher(forward)
    yield watcher
    if not forward.capture.trainable:
        return
    if torch._dynamo.config.compiled_autograd:
        error = UnavailableError("tgdb cannot follow compiled autograd")
        forward.call.tell_unchecked("the backward pass", error)
        return
    _watch_engine()
    watcher.attach()
