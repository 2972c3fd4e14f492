"""AOTAutograd makes one node in autograd of a whole graph, and that loses the paths inside it.

The inputs' gradients can be right, and the program still see a difference. An output lacks the
gradient that would reach it from another output. And a parameter that only an unused output depends
on gets zeros in place of no gradient, so that an optimizer moves it.
"""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

from ...live.link import link
from .. import subclasses
from ..tensors import leaves, same_bits, snapshot
from .context import Call, Mode, aside, current
from .crashes import tell_crash
from .foreign.rehearsal import rehearsing

if TYPE_CHECKING:
    from .graphs import GraphCall

Edge = tuple[Any, int]  # a node of autograd's, and which of its inputs
Follow = Callable[[Edge], Iterable[Edge]]


def _edge_to(end: Any) -> Edge:
    edge = torch.autograd.graph.get_gradient_edge(end) if torch.is_tensor(end) else end
    return edge.node, edge.output_nr


def _all_next(edge: Edge) -> list[Edge]:
    return [inner for inner in edge[0].next_functions if inner[0]]


def _reached_from(starts: Iterable[Edge], follow: Follow = _all_next) -> set[Edge]:
    found, pending = set(), list(starts)
    while pending:
        if (edge := pending.pop()) not in found:
            found.add(edge)
            pending += follow(edge)
    return found


def _is_merged(node: Any) -> bool:
    return bool(node and node.name() == "CompiledFunctionBackward")


def _key(edge: Edge) -> Any:
    """It does not keep the node alive."""
    node, index = edge
    return id(node.variable) if hasattr(node, "variable") else (node._sequence_nr(), index)


class _Output:
    def __init__(self, tensor: torch.Tensor, node: Any) -> None:
        """It is a result of the merged `node`, or a view of one."""
        path = _reached_from([_edge_to(tensor)], lambda x: [] if x[0] is node else _all_next(x))
        self.key, self.path = _key(_edge_to(tensor)), set(map(_key, path))
        handle = tensor.register_hook(lambda _: None)
        handle.remove()
        self.hooks: Any = handle.hooks_dict_ref()  # later ones go there, and outlive the tensor
        self.tensor = weakref.ref(tensor)

    def is_watched(self) -> bool:
        """PyTorch's hooks for other ranks only want to know when the gradient comes."""
        tensor = self.tensor()
        homes = [str(getattr(getattr(x, "func", x), "__module__", "")) for x in self.hooks.values()]
        is_hooked = any(not home.startswith("torch.distributed") for home in homes)
        return is_hooked or (tensor is not None and tensor.retains_grad)


class _Merged:
    """The graph behind one such node, which owns this."""

    def __init__(self, forward: GraphCall, node: Any, outputs: dict[int, Any]) -> None:
        self.forward = forward
        self.outputs = {place: _Output(x, node) for place, x in outputs.items()}
        self.inputs = {k: _key(_edge_to(forward.inputs[k])) for k in forward.capture.trainable}

    def _run_eagerly(self) -> dict[int, set[Any]]:
        capture = self.forward.capture
        inputs = [x.detach() if torch.is_tensor(x) else x for x in snapshot(capture.inputs)]
        inputs = subclasses.wrapped(capture.forms, inputs)
        with torch.enable_grad(), rehearsing():
            keys = {_edge_to(inputs[k].requires_grad_()): {key} for k, key in self.inputs.items()}
            for place in self.inputs.keys() - self.forward.leaves:  # it may be written to
                inputs[place] = inputs[place].clone()
            with contextlib.ExitStack() as casts:
                for device, dtype in capture.autocast.items():
                    casts.enter_context(torch.autocast(device, dtype))
                results = leaves(self.forward.graph.module(*inputs))
            edges = {place: _edge_to(results[place]) for place in self.outputs}
        for place, edge in edges.items():
            keys.setdefault(edge, set()).add(self.outputs[place].key)
        reached = {place: _reached_from([edge]) for place, edge in edges.items()}
        return {k: {key for x in own for key in keys.get(x, ())} for k, own in reached.items()}

    @functools.cached_property
    def sources(self) -> dict[int, set[Any]]:
        """By output, the keys of the inputs and outputs that its gradient reaches in eager."""
        try:
            return aside(self._run_eagerly)
        except Exception as error:
            self.forward.call.tell_unchecked("the backward pass", error)
            return {}

    def next_in_eager(self, edge: Edge) -> list[Edge]:
        owners = [k for k, output in self.outputs.items() if _key(edge) in output.path]
        needed = [self.sources[k] for k in owners if k in self.sources]
        unused = set(self.inputs.values()).difference(*needed) if needed else set()
        return [inner for inner in _all_next(edge) if _key(inner) not in unused]

    def lost_path(self, reached: set[Any], asked: set[Any], runs: bool) -> str | None:
        """To an output whose gradient the program asks for, or sees if the node `runs`."""
        for place, output in self.outputs.items():
            if output.key not in asked and not (runs and output.is_watched()):
                continue
            for other, later in self.outputs.items():
                is_cut = later.key in reached and output.key not in later.path
                if is_cut and output.key in self.sources.get(other, ()):
                    what = f"output {place} of {self.forward.graph.blank.label}"
                    return f"the gradient that is read of {what} lacks the part from output {other}"
        return None


def note_outputs(forward: GraphCall, outputs: Sequence[Any], nodes: Sequence[Any]) -> None:
    """`nodes` are those that the graph's call has added to autograd."""
    merged = list(filter(_is_merged, nodes))
    own = {k: x for k, x in enumerate(outputs) if torch.is_tensor(x) and x.grad_fn in nodes}
    if len(merged) == 1 and len(own) > 1:
        merged[0].tgdb_graph = _Merged(forward, merged[0], own)


def _graph_at(edge: Edge) -> _Merged | None:
    return getattr(edge[0], "tgdb_graph", None)


def _next_in_eager(edge: Edge) -> list[Edge]:
    graph = _graph_at(edge)
    return graph.next_in_eager(edge) if graph else _all_next(edge)


def _tell(call: Call, note: str) -> None:
    site = call.site("backward")
    link().tell({"event": "mismatch", "mismatch": note, "layer": "aot_autograd", "site": site})


@dataclasses.dataclass
class _Zeroed:
    """A leaf with a gradient of zeros where eager has none. That counts once it is changed."""

    leaf: torch.Tensor
    before: torch.Tensor
    call: Call
    name: str


_zeroed: list[_Zeroed] = []


def _has_only_zeros(leaf: torch.Tensor) -> bool:
    return leaf.grad is not None and not leaf.grad.is_sparse and not leaf.grad.any()


@atexit.register
def _check_zeroed() -> None:
    known, _zeroed[:] = _zeroed[:], []
    for one in known:
        if not same_bits(one.leaf, one.before):
            what = f"{one.name} gets a gradient of zeros, where uncompiled it gets none"
            _tell(one.call, f"{what}, and has then been updated")
        elif _has_only_zeros(one.leaf):
            _zeroed.append(one)


class _Backward:
    """One run of autograd's engine."""

    def __init__(self, roots: Sequence[Any], inputs: Sequence[Any]) -> None:
        self.roots = [_edge_to(x) for x in roots if getattr(x, "requires_grad", True)]
        self.reached = _reached_from(self.roots)
        self.graphs = {graph: edge for edge in self.reached if (graph := _graph_at(edge))}
        ends = [x for x in inputs if self.graphs and getattr(x, "requires_grad", True)]
        self.asked = set(map(_edge_to, ends))
        trained = [edge for edge in self.reached if self.graphs and hasattr(edge[0], "variable")]
        self.without_gradient = [edge for edge in trained if edge[0].variable.grad is None]

    def lost_paths(self) -> Iterator[tuple[Call, str]]:
        reached, asked = set(map(_key, self.reached)), set(map(_key, self.asked))
        for graph, edge in self.graphs.items():
            runs = not self.asked or bool(self.asked & _reached_from(_all_next(edge)))
            if note := graph.lost_path(reached, asked, runs):
                yield graph.forward.call, note

    def note_zeros(self) -> None:
        zeroed = {edge for edge in self.without_gradient if _has_only_zeros(edge[0].variable)}
        if not zeroed:
            return
        in_eager = _reached_from(self.roots, _next_in_eager)
        for edge, graph in {x: graph for x in in_eager if (graph := _graph_at(x))}.items():
            names = {key: graph.forward.capture.names[k] for k, key in graph.inputs.items()}
            unused = set(_all_next(edge)).difference(graph.next_in_eager(edge))
            for found in (zeroed - in_eager) & _reached_from(unused):
                leaf, name = found[0].variable, names.get(_key(found), "a parameter")
                _zeroed.append(_Zeroed(leaf, leaf.detach().clone(), graph.forward.call, name))


@torch._dynamo.disable  # type: ignore[untyped-decorator,unused-ignore]
def before_backward(arguments: Sequence[Any]) -> _Backward | None:
    """They are those of autograd's engine."""
    roots, inputs = arguments[0], arguments[4] if len(arguments) > 4 else ()
    if current.mode is not Mode.COMPILED or torch._guards.detect_fake_mode(roots):
        return None
    _check_zeroed()
    return _Backward(roots, inputs)


@torch._dynamo.disable  # type: ignore[untyped-decorator,unused-ignore]
def after_backward(own: _Backward | None, error: Exception | None) -> None:
    if not own:
        return
    for call, note in own.lost_paths():
        if error and "not have been used in the graph" in str(error):
            tell_crash(call.site("backward"), error, None)
        else:
            _tell(call, note)
    _check_zeroed()
    own.note_zeros()
