"""Recording the graphs that Dynamo hands to a backend, with the inputs that they really get."""

from __future__ import annotations

import copy
import dataclasses
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from .. import settings, subclasses
from ..tensors import leaves, snapshot


@dataclasses.dataclass
class Capture:
    """A function of tensors and numbers, and one call of it."""

    function: Callable[..., Any]
    inputs: list[Any]
    names: list[str]
    label: str
    # For each input, the dims whose size is symbolic; an integer that is has {0}.
    dynamic: list[set[int]]
    has_symbols: bool = False  # also from data, through item or nonzero
    finds_sizes: bool = False  # it has such symbols
    decompositions: Any = None  # for the trace, of random ops
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    # What the compile had and a graph cannot hold, each with the reason.
    lost: dict[str, str] = dataclasses.field(default_factory=dict)
    autocast: dict[str, torch.dtype] = dataclasses.field(default_factory=dict)
    # The inputs to differentiate, and by the place of an output, the gradient that reached it.
    # The places after the outputs are those of the inputs, as the call leaves them.
    trainable: list[int] = dataclasses.field(default_factory=list)
    gradients: dict[int, torch.Tensor] = dataclasses.field(default_factory=dict)
    differentiated: list[int] | None = None  # unless None, the results are just their gradients
    overwritten: list[int] = dataclasses.field(default_factory=list)  # among the trainable
    # The inputs that Inductor's `freezing` turns into constants.
    frozen: list[int] = dataclasses.field(default_factory=list)
    # The inputs that are Python floats, which Dynamo passes as tensors of rank 0.
    floats: list[int] = dataclasses.field(default_factory=list)
    # If the function takes tensor subclasses: their forms. `inputs` is then a flat list.
    forms: list[subclasses.Form | None] = dataclasses.field(default_factory=list)

    def given_gradients(self) -> list[Any]:
        return [self.gradients[place] for place in sorted(self.gradients)]

    def all_inputs(self) -> list[Any]:
        """Of its trace: the inputs, and after them the outputs' gradients."""
        return [*self.inputs, *subclasses.flattened(self.given_gradients())]

    def all_names(self) -> list[str]:
        names = [f"grad_output{place}" for place in sorted(self.gradients)]
        return [*self.names, *subclasses.flat_names(names, self.given_gradients())]

    def unwrapped(self, inputs: Sequence[Any]) -> Capture:
        """For a call with these. The sizes inside a subclass have no symbols."""
        if not (forms := subclasses.forms_of(inputs)):
            return dataclasses.replace(self, inputs=subclasses.flattened(inputs))
        names, flat = subclasses.flat_names(self.names, inputs), subclasses.flattened(inputs)
        changes: dict[str, Any] = {
            "dynamic": [set() for _ in flat],
            "has_symbols": self.finds_sizes,
        }
        return dataclasses.replace(self, inputs=flat, names=names, forms=forms, **changes)


def symbolic_dims(example: Any) -> set[int]:
    if isinstance(example, torch.Tensor):
        return {dim for dim, size in enumerate(example.shape) if symbolic_dims(size)}
    is_symbolic = isinstance(example, (torch.SymInt, torch.SymFloat, torch.SymBool))
    return {0} if is_symbolic and example.node.expr.free_symbols else set()


def active_autocast() -> dict[str, torch.dtype]:
    devices = [device for device in ("cpu", "cuda") if torch.is_autocast_enabled(device)]
    return {device: torch.get_autocast_dtype(device) for device in devices}


def _readable(placeholder: str) -> str:
    """Dynamo spells a path: l_self_modules_up_parameters_weight_ is up_weight."""
    name = re.sub(r"^[lLgG]_+(self_+)?|_+$", "", placeholder)
    return re.sub(r"(^|_)_*(modules|parameters|buffers)_+", r"\1", name) or "x"


def _function_name(module: Any) -> str:
    for node in module.graph.nodes:
        found = re.search(
            r'File "([^"]+)", line (\d+), in (\S+)', node.meta.get("stack_trace") or ""
        )
        if found:
            function = re.sub(r"^torch_dynamo_resume_in_(.*)_at_\d+$", r"\1", found[3])
            return f"{function} at {Path(found[1]).name}:{found[2]}"
    return "a graph"


def _differentiates(module: Any) -> bool:
    return any(node.target is torch.autograd.grad for node in module.graph.nodes)


def _is_wrapped_float(placeholder: Any) -> bool:
    example = placeholder.meta.get("example_value")
    return (
        getattr(placeholder.meta.get("grapharg"), "pass_arg_as_tensor", False)
        and getattr(example, "dtype", None) == torch.float64
        and all(user.target == "item" for user in placeholder.users)
    )


def with_state_as_inputs(module: Any) -> tuple[Any, list[torch.Tensor]]:
    """Tensors that Dynamo keeps in the module, such as an optimizer's, become its last inputs."""
    state = {
        node.name: value
        for node in module.graph.find_nodes(op="get_attr")
        if isinstance(value := operator.attrgetter(node.target)(module), torch.Tensor)
    }
    if not state:
        return module, []
    graph = torch.fx.Graph()
    inputs = [node for node in module.graph.nodes if node.op == "placeholder"]
    inputs += [node for node in module.graph.nodes if node.name in state]
    copies = {node: graph.placeholder(node.name) for node in inputs}
    for node in inputs:
        copies[node].meta = copy.copy(node.meta)
    graph.output(graph.graph_copy(module.graph, copies))
    return torch.fx.GraphModule(module, graph), [state[n.name] for n in inputs if n.name in state]


def capture_of(module: Any, keywords: Mapping[str, Any]) -> Capture:
    """All but the inputs, which come with the first call."""
    nodes = list(module.graph.nodes)
    placeholders = [node for node in nodes if node.op == "placeholder"]
    options, lost = settings.in_effect(keywords)
    return Capture(
        function=module,
        inputs=[],
        names=[_readable(node.name) for node in placeholders],
        label=_function_name(module),
        dynamic=[symbolic_dims(node.meta.get("example_value")) for node in placeholders],
        has_symbols=any(
            symbolic_dims(x) for n in nodes for x in leaves(n.meta.get("example_value"))
        ),
        finds_sizes=any("unbacked_bindings" in node.meta for node in nodes),
        floats=[place for place, node in enumerate(placeholders) if _is_wrapped_float(node)],
        options=options,
        lost=lost,
    )


@dataclasses.dataclass
class Recorder:
    """Makes backends that run eagerly, and note each graph's first call and its backward pass."""

    on_capture: Callable[[Capture], None] = lambda capture: None
    captures: list[Capture] = dataclasses.field(default_factory=list)

    def backend_for(self, keywords: Mapping[str, Any]) -> Callable[..., Any]:
        def backend(module: Any, example_inputs: Sequence[Any]) -> Callable[..., Any]:
            module, state = with_state_as_inputs(module)
            blank = capture_of(module, keywords)
            if blank.options.get("freezing") and not torch.is_grad_enabled():
                blank.frozen = list(range(len(blank.names) - len(state), len(blank.names)))
            recorded = _RecordedGraph(self, blank)
            return lambda *inputs: recorded.call(*inputs, *state)

        return backend

    def add(self, capture: Capture) -> None:
        self.captures.append(capture)
        self.on_capture(capture)


class _RecordedGraph:
    def __init__(self, recorder: Recorder, blank: Capture) -> None:
        self.recorder, self.blank = recorder, blank
        self.has_forward = self.has_backward = False

    def call(self, *inputs: Any) -> Any:
        trainable = [
            place
            for place, value in enumerate(inputs)
            if isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled()
        ]
        if self.has_forward and (self.has_backward or not trainable):
            return self.blank.function(*inputs)
        capture = self.blank.unwrapped(inputs)
        capture.inputs, capture.autocast = snapshot(capture.inputs), active_autocast()
        if _differentiates(capture.function):
            capture.trainable = trainable
        versions = {place: inputs[place]._version for place in trainable}
        outputs = self.blank.function(*inputs)
        overwritten = [place for place in trainable if inputs[place]._version != versions[place]]
        capture.frozen = [k for k in capture.frozen if torch.equal(inputs[k], capture.inputs[k])]
        if not self.has_forward:
            self.has_forward = True
            self.recorder.add(capture)
        label = f"{capture.label}, with its backward pass"
        joint = dataclasses.replace(
            capture, label=label, trainable=trainable, gradients={}, overwritten=overwritten
        )
        return self._watched(outputs, joint) if trainable else outputs

    def _watched(self, outputs: Sequence[Any], joint: Capture) -> Sequence[Any]:
        """Notes the gradients that reach the outputs. The capture is done when autograd ends."""

        def finish() -> None:
            if not self.has_backward:
                self.has_backward = True
                self.recorder.add(joint)

        def note(place: int) -> Callable[[torch.Tensor | None], None]:
            def hook(gradient: torch.Tensor | None) -> None:
                if gradient is not None and not self.has_backward:
                    is_plain = not subclasses.is_wrapper(gradient)
                    joint.gradients[place] = snapshot([gradient])[0] if is_plain else gradient
                    torch.autograd.Variable._execution_engine.queue_callback(finish)

            return hook

        watched = list(outputs)
        for place, output in enumerate(outputs):
            if isinstance(output, torch.Tensor) and output.grad_fn is not None:
                # Through a view of its own, so that gradients from inside the graph do not count.
                watched[place] = output.view_as(output)
                watched[place].register_hook(note(place))
        return tuple(watched)
