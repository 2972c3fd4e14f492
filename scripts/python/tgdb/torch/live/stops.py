"""What the prompt can ask of a call at which the program has stopped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from ...errors import InputError, UnavailableError, headline
from ...graph import changes_in
from ...live.link import Header, settings
from ..inductor import code, layers, switches
from ..read.capture import Capture
from ..tensors import leaves, same_bits, snapshot
from . import compiles
from .context import Mode, aside, generator_states, having, set_generator_states
from .launches import Launches

if TYPE_CHECKING:
    from .graphs import GraphCall


def lend_buffers(launches: Launches, header: Header, data: list[torch.Tensor]) -> None:
    """Each as its last writer has left it, so that it can be printed by its own name."""
    buffers = {x.origin[1]: x.tensor for x in launches.buffers if x.origin}
    header["buffers"] = {name: len(data) + place for place, name in enumerate(buffers)}
    header["launches"] = [launch.kernel for launch in launches.log]
    data += buffers.values()


def _inputs_again(first: GraphCall) -> list[Any]:
    capture, state = first.capture, first.graph.state
    aside(first.originals.recover)
    own = len(capture.inputs) - len(state)
    if any(capture.forms or ()) or not all(map(same_bits, state, capture.inputs[own:])):
        raise UnavailableError("it has a tensor subclass, or changes a constant")
    inputs = [x.detach() if torch.is_tensor(x) else x for x in snapshot(capture.inputs[:own])]
    for place in (k for k in capture.trainable if k < own):
        inputs[place].requires_grad_()
        inputs[place] = inputs[place] if place in first.leaves else inputs[place].clone()
    return inputs


def _compiled_without(first: GraphCall, inputs: list[Any], text: str) -> Any:
    """For this call alone."""
    graph, given = first.graph, [*inputs, *first.graph.state]
    with layers.switched_off(text), compiles.recording() as first.record:
        compiled = torch._inductor.compile_fx.compile_fx(
            graph.copy_of_module(), given, config_patches=graph.settings
        )
    return lambda *own: compiled(*own, *graph.state)


def _run(first: GraphCall, capture: Capture, request: Header) -> None:
    disabled, edits = changes_in(request)
    for namespace in first.graph.namespaces.values():
        code.apply_edits(namespace, edits)
    inputs, compiled = _inputs_again(first), first.graph.compiled
    second = first.again([*inputs, *first.graph.state])
    if text := switches.without_steps(disabled):
        compiled = _compiled_without(second, inputs, text)
    set_generator_states(first.start)
    results = [*leaves(second.run(lambda: compiled(*inputs))), *inputs]
    if capture.gradients:
        sources = [[*inputs, *first.graph.state][place] for place in capture.differentiated or []]
        arriving: Sequence[Any] = snapshot(list(capture.gradients.values()))
        outputs = [results[place] for place in capture.gradients]
        torch.autograd.grad(outputs, sources, arriving, allow_unused=True)


def run_again(first: GraphCall, capture: Capture, request: Header) -> str | None:
    """On copies of its inputs, with the user's changes. It is then judged like any call, and the
    program keeps only the edits. Gives the words of a failure."""
    states = generator_states()
    settings().isolation, settings().skips_cuda_graphs = request.get("isolation"), True
    try:
        with having(mode=Mode.COMPILED), torch.set_grad_enabled(bool(first.capture.trainable)):
            _run(first, capture, request)
    except (InputError, UnavailableError) as error:
        return str(error)
    except Exception as error:
        return headline(error)
    finally:
        set_generator_states(states)
        settings().isolation = None
        settings().skips_cuda_graphs = bool(changes_in(request)[1])
    return None
