"""The calls of a model that AOTInductor has packaged, held against the graph that it was given."""

from __future__ import annotations

import copy
import dataclasses
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ....errors import UnavailableError, headline
from ....live.link import Header, link
from ....live.sources import calling_line
from ...read.capture import Capture
from ...read.dtype_views import lineage_of
from ...tensors import leaves, same_bits, snapshot
from .. import functions, gpu
from ..context import Call, Mode, aside, current, having
from ..crashes import tell_crash
from ..foreign.rehearsal import rehearsing
from ..graphs import CompiledGraph
from . import kernels
from .libraries import mapped_libraries

_WHAT = "a model that AOTInductor has packaged"


def _label_of(module: Any) -> str:
    stacks = (node.meta.get("nn_module_stack") for node in module.graph.nodes)
    outermost = next(iter(next(filter(None, stacks), {"": ("", "model")}).values()))
    return f"packaged {str(outermost[1]).rpartition('.')[2]}"


def _copy_returned_state(module: Any, input_count: int) -> None:
    """A package never gives its own weights away."""
    graph, output = module.graph, module.graph.output_node()
    state = graph.find_nodes(op="placeholder")[input_count:]

    def copied(node: Any) -> Any:
        is_state = lineage_of(node)[-1] in state
        return graph.call_function(torch.ops.aten.clone.default, (node,)) if is_state else node

    with graph.inserting_before(output):
        output.args = torch.fx.map_arg(output.args, copied)
    module.recompile()


class _PackagedGraph(CompiledGraph):
    """The package has weights of its own, so the program may go on changing the model's."""

    def __init__(self, module: Any, options: Mapping[str, Any]) -> None:
        super().__init__(module, {"options": options})
        self.blank.label = _label_of(module)
        self.unsaved["cpp_wrapper"] = True  # the nearest that torch.compile comes to a package
        self.examples = [x.meta.get("val") for x in module.graph.find_nodes(op="placeholder")]
        nodes = [x for x in module.graph.nodes if x.op == "get_attr"]
        values = [(x.target, operator.attrgetter(x.target)(module)) for x in nodes]
        self.state_names = [name for name, value in values if torch.is_tensor(value)]
        self.has_buffers = any(not isinstance(x, torch.nn.Parameter) for x in self.state)
        self.take_state(dict(zip(self.state_names, self.state)))
        for node in self.module.graph.nodes:  # a package knows nothing of autograd
            node.meta.pop("example_value", None)
        _copy_returned_state(self.module, len(self.examples))

    def take_state(self, tensors: Mapping[str, Any], copies: bool = True) -> None:
        own = {name: x.detach().clone() if copies else x.detach() for name, x in tensors.items()}
        pairs = zip(self.state_names, self.state)
        self.state = [own[name].to(old.device) if name in own else old for name, old in pairs]

    def save(self, capture: Capture | None, folder: Path) -> Header:
        return super().save(capture, folder) | {"layer_without_replay": "aot_inductor"}

    def inputs_with(self, tensors: Sequence[torch.Tensor]) -> list[Any]:
        """Any other input is a constant of the graph."""
        examples = [x for x in self.examples if torch.is_tensor(x)]
        if len(examples) != len(tensors) or not all(map(_fits, tensors, examples)):
            raise UnavailableError("it is called with other dtypes or sizes than it was made for")
        given = iter(tensors)
        return [next(given) if torch.is_tensor(x) else x for x in self.examples]

    def written_state(self, inputs: Sequence[Any]) -> dict[str, torch.Tensor]:
        if not self.has_buffers:
            return {}
        copies = snapshot([*inputs, *self.state])
        state = copies[len(inputs) :]
        versions = [x._version for x in state]
        with rehearsing():
            self.module(*copies)
        return {
            name: own
            for name, own, after, version in zip(self.state_names, self.state, state, versions)
            if after._version != version or not same_bits(after, own)
        }


def _fits(tensor: torch.Tensor, example: torch.Tensor) -> bool:
    sizes = all(
        type(size) is not int or size == own for own, size in zip(tensor.shape, example.shape)
    )
    return sizes and (tensor.dtype, tensor.dim()) == (example.dtype, example.dim())


_graphs: dict[str, _PackagedGraph] = {}  # by the name of the library, which is a hash
_libraries_in_use: set[str] = set()


def _blame(call: Call, error: Exception, graph: _PackagedGraph, inputs: Sequence[Any]) -> None:
    """Unless the graph raises too."""

    def run() -> None:
        with rehearsing():
            graph.module(*snapshot([*inputs, *graph.state]))

    try:
        aside(run)
    except Exception:
        return
    capture = dataclasses.replace(graph.blank, inputs=[*inputs, *graph.state])
    tell_crash(call.site(), error, call.failing_graph or functools.partial(graph.save, capture))


def packaging(original: Callable[..., Any], module: Any, examples: Any, **more: Any) -> Any:
    if current.is_in_backend or current.mode is not Mode.COMPILED:
        return original(module, examples, **more)
    try:
        graph = aside(lambda: _PackagedGraph(module, more.get("config_patches") or {}))
    except Exception as error:
        link().tell_unchecked(_WHAT, f"tgdb cannot copy its graph: {headline(error)}")
        return original(module, examples, **more)
    gpu.prepare(examples)
    call = Call(graph.blank.label, 1, calling_line(), 1)
    link().note_activity(call.site())
    try:
        with having(is_in_backend=True, mode=Mode.UNSEEN):
            files = original(module, examples, **more)
    except Exception as error:
        link().note_activity(None)
        _blame(call, error, graph, examples)
        raise
    link().note_activity(None)
    _graphs.update({Path(file).name: graph for file in leaves(files) if isinstance(file, str)})
    return files


@dataclasses.dataclass
class _Loader:
    """In the place of PyTorch's, which runs the package."""

    real: Any
    path: str | None
    graph: _PackagedGraph | None
    shares_state: bool = False

    def __getattr__(self, name: str) -> Any:
        method = getattr(vars(self).get("real"), name)
        if name in ("run", "boxed_run", "run_with_lazy_cuda_graphs"):
            return functools.partial(self._run, method)
        is_update = name in ("load_constants", "update_constant_buffer")
        return functools.partial(self._update, method) if is_update and self.graph else method

    def _update(self, method: Any, tensors: Any, is_inactive: bool, *args: Any, **more: Any) -> Any:
        assert self.graph
        result = method(tensors, is_inactive, *args, **more)
        if not is_inactive:
            is_users = more.get("user_managed", args[1] if args[1:] else False)
            self.graph.take_state(tensors, copies=not is_users)
            self.shares_state = False
        return result

    def _share_state(self, graph: _PackagedGraph, inputs: Sequence[Any]) -> None:
        """A package does not show what it writes to its own buffers, so it gets tgdb's copies."""
        if not self.shares_state and (written := aside(lambda: graph.written_state(inputs))):
            known = set(self.real.get_constant_fqns())
            shared = {name: tensor for name, tensor in written.items() if name in known}
            self.real.load_constants(shared, False, False, True)
        self.shares_state = True

    def _launch(self, run: Callable[[], Any], is_replay: bool) -> Any:
        if not (launches := current.launches):
            return run()
        with launches.running(), kernels.listening(launches, [] if is_replay else [str(self.path)]):
            return run()

    @torch._dynamo.disable  # type: ignore[untyped-decorator,unused-ignore]
    def _run(self, method: Any, tensors: list[Any], *args: Any, **more: Any) -> Any:
        def launch(*_: Any) -> Any:
            is_replay = "cuda_graphs" in method.__name__
            return self._launch(lambda: method(tensors, *args, **more), is_replay)

        if current.launches or current.mode is not Mode.COMPILED:  # a backend has made it
            return launch()
        try:
            if not (graph := self.graph):
                raise UnavailableError("its graph is unknown, as this process has not compiled it")
            self._share_state(graph, inputs := graph.inputs_with(tensors))
        except Exception as error:
            why = str(error) if isinstance(error, UnavailableError) else headline(error)
            link().tell_unchecked(_WHAT, why)
            return launch()
        with having(call=None), functions.as_a_call(graph.module, graph.blank.label) as call:
            try:
                with torch.no_grad():
                    return graph.wrap(launch)(*inputs)
            except Exception as error:
                if call.compiler_error and call.is_judged:
                    _blame(call, error, graph, inputs)
                raise


def loaded(original: Callable[..., Any], model: Any, loader: Any) -> None:
    """Each loader unpacks its library to a folder of its own, and has just loaded it."""
    if not isinstance(loader, _Loader):
        new = [x for x in mapped_libraries() if Path(x).name in _graphs]
        new = [x for x in new if x not in _libraries_in_use]
        _libraries_in_use.update(new)
        graph = copy.copy(_graphs[Path(new[0]).name]) if len(new) == 1 else None
        if graph and graph.has_buffers:
            graph.take_state(dict(zip(graph.state_names, graph.state)))
        loader = _Loader(loader, new[0] if graph else None, graph)
    original(model, loader)
