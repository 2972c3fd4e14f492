"""Dynamo is a suspect too: its graphs and guards, held against the uncompiled function.

Before the real call, both are run where they can change nothing: the function as it is, and the
function through Dynamo with its graphs run op by op. The two launch the same eager kernels, so they
usually give the same bits. Where they do not, the function is traced, and the judge decides.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import inspect
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.fx.experimental.proxy_tensor import make_fx

from ...errors import UnavailableError, headline
from ...live.link import Header, link
from ...live.sources import is_users_file
from .. import triton_kernels
from ..read.capture import Capture
from ..read.writer import tidied
from ..subclasses import first_part, is_wrapper, parts_of
from ..tensors import autograd_nodes, leaves, same_bits, snapshot, storage_key
from . import arrays
from .buffers import Buffer
from .context import Call, Mode, aside, current, generator_states, having, note_graph
from .isolation import can_fork, isolated
from .loans import lend
from .modes import present_modes
from .recording import Recording, Results
from .returned import Returned, kind_of, reads_numbers
from .state import PLAIN, reachable
from .truth import Trace, Truth

_NO_AUTOGRAD_IN_FORKS = "fork-based multiprocessing"  # once the parent's autograd has threads
_CONTAINERS = (list, dict, set, collections.deque)
_GRADIENT = "the gradient of "
_WRITE_TO_A_LEAF = "a leaf Variable that requires grad"


@dataclasses.dataclass
class _Way:
    """How a function has to be run aside, as its earlier calls have shown."""

    refusal: str | None = None  # why it cannot be; finding that out may have taken seconds
    forks: bool = True
    copies: bool = False  # its arguments with a history, since it writes to one
    follows_libraries: bool = False  # one computes in another way when compiled, as optimizers do
    reads_numbers: bool = False  # so rounding or chance may change the shapes of its results
    differentiates: bool = False  # the two runs leave different graphs in autograd


_ways: weakref.WeakKeyDictionary[Any, _Way] = weakref.WeakKeyDictionary()


def _libraries_as_if_compiled() -> contextlib.AbstractContextManager[Any]:
    """A library's own branch for the compiler is no slip of Dynamo's. The user's code sees none."""

    def is_compiling() -> bool:
        return not is_users_file(sys._getframe(1).f_code.co_filename)

    return mock.patch.object(torch.compiler, "is_compiling", is_compiling)


class _Showing(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    def run_node(self, node: Any) -> Any:
        value = super().run_node(node)
        for tensor in leaves(value) if node.op.startswith("call") else []:
            is_plain = torch.is_tensor(tensor) and not is_functorch_wrapped_tensor(tensor)
            if is_plain and not is_wrapper(tensor) and not tensor._is_view():
                with torch._C._DisableFuncTorch():  # a transform would wrap the copy
                    current.shown.append(Buffer("", tensor.detach().clone()))
        return value


def _calling_regions() -> contextlib.AbstractContextManager[Any]:
    """In PyTorch 2.11, a nested compile region with gradients runs only on fake tensors."""
    kind = type(torch.ops.higher_order.invoke_subgraph)
    return mock.patch.object(kind, "__call__", lambda _, region, name, *inputs: region(*inputs))


def run_eagerly(module: Any, inputs: Sequence[Any]) -> Any:
    note_graph(is_new=False)
    try:
        with _casting_anew(), _calling_regions():
            return module(*inputs) if current.shown is None else _Showing(module).run(*inputs)
    except Exception:
        current.has_graph_raised = True
        raise


@dataclasses.dataclass
class _Outcome:
    """By path: its results, the state that it changed, and the gradients of its results."""

    tensors: dict[str, torch.Tensor] = dataclasses.field(default_factory=dict)
    facts: dict[str, str] = dataclasses.field(default_factory=dict)  # each completes "PATH is"
    arrays: dict[str, Any] = dataclasses.field(default_factory=dict)  # NumPy's
    modes: dict[str, str] = dataclasses.field(default_factory=present_modes)  # as it leaves them
    history: Any = None  # the kinds of node that autograd has for the results, with their counts
    error: str | None = None
    returned: Returned = dataclasses.field(default_factory=Returned)
    has_graph_raised: bool = False
    is_first_graph_new: bool = False
    shown: list[Buffer] | None = None


def _version(tensor: torch.Tensor) -> Any:
    return object() if tensor.is_inference() else (id(tensor), tensor._version)


def _without_history(value: Any, copies: bool, made: dict[int, torch.Tensor]) -> Any:
    """A write to a tensor with a history could not be undone. To a leaf, autograd refuses it.

    A tensor that comes twice must stay one, since Dynamo guards on that.
    """
    if torch.is_tensor(value) and value.grad_fn:
        if id(value) not in made:
            leaf = value.detach().requires_grad_()
            made[id(value)] = leaf.clone() if copies else leaf
        return made[id(value)]
    if type(value) in (list, tuple, dict) and any(getattr(x, "grad_fn", 0) for x in leaves(value)):
        is_dict = isinstance(value, dict)
        items = [_without_history(x, copies, made) for x in (value.values() if is_dict else value)]
        return type(value)(zip(value, items) if is_dict else items)
    return value


@contextlib.contextmanager
def _casting_anew() -> Iterator[None]:
    """What autocast keeps would outlive a run that is undone."""
    before = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(before)


@contextlib.contextmanager
def _counting_hooks(mode: Mode) -> Iterator[list[str]]:
    """Dynamo has its own ways with the hooks that a function puts on tensors."""
    hooks: list[str] = []
    real = torch.Tensor.register_hook

    def register(tensor: torch.Tensor, hook: Any) -> Any:
        hooks.append("hook")
        return real(tensor, hook)

    counting = mock.patch.object(torch.Tensor, "register_hook", register)
    with counting if mode is Mode.UNCOMPILED else contextlib.nullcontext():
        yield hooks


def _weights_for(result: torch.Tensor) -> torch.Tensor:
    if is_wrapper(result):
        return torch.ones_like(result)
    return (torch.arange(result.numel(), device=result.device) % 7 - 2).view_as(result).to(result)


def _plain(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {k: x for path, whole in tensors.items() for k, x in parts_of(whole, path).items()}


def _gradients(results: list[torch.Tensor], inputs: dict[str, Any]) -> dict[str, torch.Tensor]:
    ends = [x for x in results if x.grad_fn and x.is_floating_point()]
    if not ends or not inputs:
        return {}
    weights = [*map(_weights_for, ends)]
    try:
        found = torch.autograd.grad(ends, [*inputs.values()], weights, True, allow_unused=True)
    except RuntimeError as error:  # the function may have run its backward pass itself
        if _NO_AUTOGRAD_IN_FORKS in str(error):
            raise
        return {}
    return {
        _GRADIENT + path: torch.zeros_like(x) if gradient is None else gradient
        for (path, x), gradient in zip(inputs.items(), found)
    }


def _differing_facts(a: _Outcome, b: _Outcome) -> list[str]:
    """Dynamo leaves private marks on the user's classes, which the other run lacks."""
    paths = [path for path in a.facts | b.facts if a.facts.get(path) != b.facts.get(path)]
    return [p for p in paths if "._" not in p or (p in a.facts and p in b.facts)]


def _may_differ_by_order(a: Any, b: Any) -> bool:
    """A GPU's atomic additions come in any order. The judge allows for that."""
    is_float = a.is_cuda and a.is_floating_point()
    return bool(
        is_float and (a - b).float().norm() <= 32 * torch.finfo(a.dtype).eps * a.float().norm()
    )


class TracerCheck:
    """Made before the real call. What it finds is told after that, unless the call raises."""

    def __init__(
        self, call: Call, plain: Any, compiled: Any, args: Sequence[Any], keywords: dict[str, Any]
    ) -> None:
        self.call = dataclasses.replace(call)  # what a compiler does here is not the real call's
        self.way = _ways.setdefault(compiled, _Way())
        self.real_arguments = args, keywords
        self.functions = {Mode.UNCOMPILED: plain, Mode.EAGER_GRAPHS: compiled}
        self.files = contextlib.ExitStack()
        self.uncompiled = self.traced = _Outcome()
        self.message: tuple[Header, list[Any]] | None = None
        self.phase = "forward"  # in which the message's finding would show
        self.failure: Exception | None = None
        self.stopped: _Outcome | None = None  # Dynamo must not compile on the way to an error
        try:
            if self.way.refusal:
                raise UnavailableError(self.way.refusal)
            self._compare()
        except Exception as error:
            self.failure = error
            self.way.refusal = (
                str(error) if isinstance(error, UnavailableError) else headline(error)
            )

    def _find_state(self) -> None:
        self.way.forks &= can_fork()
        self.args, self.keywords = self.real_arguments
        if not self.way.forks:
            self.args, self.keywords = _without_history(self.real_arguments, self.way.copies, {})
        plain = self.functions[Mode.UNCOMPILED]
        self.roots = self._named_arguments(plain) | {self.call.function: plain}
        state = list(reachable(self.roots))
        self.reached = {x.path: x.value for x in state if torch.is_tensor(x.value)}
        self.before = _plain(self.reached)
        own = [x for x in state if x.is_users and arrays.is_array(x.value)]
        self.checksums = {x.path: arrays.checksum(x.value) for x in own}

    def _aside(self, *works: Callable[[], Any]) -> list[Any]:
        self.stopped = None
        return isolated(works, self.roots, self.way.forks)

    def _named_arguments(self, function: Any) -> dict[str, Any]:
        with contextlib.suppress(TypeError, ValueError):
            return dict(inspect.signature(function).bind(*self.args, **self.keywords).arguments)
        return {"args": self.args, "kwargs": self.keywords}

    def _observe(self, mode: Mode) -> _Outcome:
        versions = {path: _version(x) for path, x in self.reached.items()}
        memory = {storage_key(x): path for path, x in reversed(self.before.items())}
        trainable = {id(x): (path, x) for path, x in self.reached.items() if x.requires_grad}
        pretends = mode is Mode.UNCOMPILED and self.way.follows_libraries
        setting = _libraries_as_if_compiled() if pretends else contextlib.nullcontext()
        casts = _casting_anew() if mode is Mode.UNCOMPILED else contextlib.nullcontext()
        first = torch.autograd._get_sequence_nr()
        with having(mode=mode, call=self.call), setting, casts, _counting_hooks(mode) as hooks:
            result = self.functions[mode](*self.args, **self.keywords)
        outcome = _Outcome(returned=Returned.of(result))
        for one in reachable({"result": result} | self.roots):
            if torch.is_tensor(one.value):
                if versions.get(one.path) != _version(one.value):
                    outcome.tensors[one.path] = one.value
                if one.is_users:
                    outcome.facts[one.path] = self._describe(one.path, one.value, memory)
            elif one.is_users and arrays.is_array(one.value):
                outcome.facts[one.path] = f"an array of shape {list(one.value.shape)}"
                if self.checksums.get(one.path) == arrays.checksum(one.value):
                    outcome.facts[one.path] += " that has not changed"
                else:
                    outcome.arrays[one.path] = one.value.copy()
            elif one.is_users and isinstance(one.value, PLAIN):
                outcome.facts[one.path] = repr(one.value)
            elif one.is_users and isinstance(one.value, _CONTAINERS):
                outcome.facts[one.path] = f"a container of {len(one.value)}"
        results = [x for path, x in outcome.tensors.items() if path.startswith("result")]
        nodes = [node.name() for node in autograd_nodes(results, first)]
        outcome.history = collections.Counter(nodes + hooks)
        if self.way.differentiates:
            with having(mode=mode, call=self.call):
                outcome.tensors |= _gradients(results, dict(trainable.values()))
        outcome.tensors = _plain(outcome.tensors)
        return outcome

    @staticmethod
    def _describe(path: str, tensor: torch.Tensor, memory: dict[Any, str]) -> str:
        text, key = kind_of(tensor), storage_key(first_part(tensor))
        owner = memory.setdefault(key, path) if key else path
        return text + f", in the memory of {owner}" if owner != path else text

    def _runner(self, mode: Mode, shows: bool = False) -> Callable[[], _Outcome]:
        def run() -> _Outcome:
            if self.stopped and mode is Mode.EAGER_GRAPHS:
                return self.stopped
            with having(
                shown=[] if shows else None, has_graph_raised=False, is_first_graph_new=None
            ):
                try:
                    outcome = self._observe(mode)
                except UnavailableError:
                    raise
                except Exception as error:
                    if _NO_AUTOGRAD_IN_FORKS in str(error):  # as when Dynamo traces a scan
                        return _Outcome(error=_NO_AUTOGRAD_IN_FORKS)
                    if mode is Mode.UNCOMPILED:  # seen by the next run only if that is no fork
                        self.stopped = _Outcome(error=headline(error))
                    return _Outcome(
                        error=headline(error), has_graph_raised=current.has_graph_raised
                    )
                outcome.tensors = {path: x.detach().clone() for path, x in outcome.tensors.items()}
                outcome.is_first_graph_new = bool(current.is_first_graph_new)
                return dataclasses.replace(outcome, shown=current.shown)

        return run

    def _tensor(self, outcome: _Outcome, path: str) -> torch.Tensor | None:
        return outcome.tensors.get(path, self.before.get(path))

    def _differing_tensors(self, a: _Outcome, b: _Outcome) -> list[str]:
        pairs = {p: (self._tensor(a, p), self._tensor(b, p)) for p in a.tensors | b.tensors}
        return [
            path
            for path, (x, y) in pairs.items()
            if x is not None and y is not None and x.shape == y.shape and not same_bits(x, y)
        ]

    def _agree(self, a: _Outcome, b: _Outcome) -> bool:
        return not _differing_facts(a, b) and not self._differing_tensors(a, b)

    def _run_both(self) -> tuple[_Outcome, _Outcome]:
        """Learns on the way whether it needs gradients, and whether a fork can give them."""
        self._find_state()
        a, b = self._aside(self._runner(Mode.UNCOMPILED), self._runner(Mode.EAGER_GRAPHS))
        if self.way.forks and _NO_AUTOGRAD_IN_FORKS in f"{a.error} {b.error}":
            self.way.forks = False
        elif not (self.way.forks or self.way.copies) and _WRITE_TO_A_LEAF in str(a.error):
            self.way.copies = True
        elif not (a.error or b.error or self.way.differentiates) and a.history != b.history:
            self.way.differentiates = True
        else:
            return a, b
        return self._run_both()

    def _with_libraries_branches(self) -> _Outcome:
        """Keeps to those from now on, unless they cannot run without the compiler."""
        if self.way.follows_libraries:
            return self.uncompiled
        self.way.follows_libraries = True
        [outcome] = self._aside(self._runner(Mode.UNCOMPILED))
        self.way.follows_libraries = not outcome.error
        return self.uncompiled if outcome.error else outcome

    def _compare(self) -> None:
        self.uncompiled, self.traced = a, b = self._run_both()
        if not (a.error or b.error or self._agree(a, b)):
            self._explain_difference(b)
        if not self.message and (path := arrays.first_apart(a.arrays, b.arrays)):
            raise UnavailableError(f"{path} has other numbers than NumPy gives it")

    def _explain_difference(self, b: _Outcome) -> None:
        if self._agree(a := self._with_libraries_branches(), b):
            return
        facts, paths = _differing_facts(a, b), self._differing_tensors(a, b)
        again, b = self._aside(self._runner(Mode.UNCOMPILED), self._runner(Mode.EAGER_GRAPHS, True))
        for path in self._differing_tensors(a, again):
            if not _may_differ_by_order(self._tensor(a, path), self._tensor(again, path)):
                raise UnavailableError(f"uncompiled, {path} is not the same in any two runs")
        facts = [path for path in facts if path not in _differing_facts(a, again)]
        if paths:  # then numbers in Python may differ by rounding too
            facts = [path for path in facts if not isinstance(_number(a.facts.get(path)), float)]
        if facts:
            got, expected = (x.facts.get(facts[0], "missing") for x in (b, a))
            self.message = self._finding(f"{facts[0]} is {got}, where uncompiled it is {expected}")
        elif paths:
            self.phase = "backward" if all(x.startswith(_GRADIENT) for x in paths) else "forward"
            folder = self.files.enter_context(link().scratch())
            [self.message] = self._aside(lambda: self._record(paths, b, folder))

    def _record(self, paths: list[str], traced: _Outcome, folder: Path) -> Any:
        """A trace knows its inputs by identity, however the function reaches them."""
        named = {id(x): (path, x) for path, x in reversed(self.before.items())}
        names, inputs = [path for path, _ in named.values()], [x for _, x in named.values()]
        capture = Capture(id, snapshot(inputs), names, self.call.function, [set()] * len(names))
        start = generator_states()

        def uncompiled(*_: Any) -> list[Any]:
            outcome = self._observe(Mode.UNCOMPILED)
            return [self._tensor(outcome, path) for path in paths]

        with triton_kernels.showing_launches():
            module = tidied(make_fx(uncompiled, _error_on_data_dependent_ops=False)(*inputs))
        outputs: list[Buffer | None] = [Buffer("", self._tensor(traced, path)) for path in paths]
        truth = Truth(Trace(module), capture, states=[start], foreign=[])
        header, data = aside(Recording(truth, traced.shown or [], Results(outputs), folder).message)
        return header | {"layer": "dynamo"}, data

    def _finding(self, note: str, layer: str | None = "dynamo") -> tuple[Header, list[Any]]:
        return {"event": "mismatch", "mismatch": note, "layer": layer}, []

    def is_compilers_fault(self, error: Exception) -> bool:
        """Of an error that the real call has raised."""
        self.files.close()
        is_compilers = self.call.compiler_error is not None or isinstance(
            error, torch._dynamo.exc.TorchDynamoException
        )
        if type(error).__name__ == "_StopRecomputationError":  # a checkpoint has all that it needs
            return False
        return not self.uncompiled.error and (is_compilers or self.traced.error is not None)

    def _check_tangents(self, real: Returned) -> None:
        for path, expected in self.uncompiled.returned.tangents.items():
            if path not in real.tangents:
                note = f"the tangent of {path} is missing, where uncompiled it has one"
                layer = None if path in self.traced.returned.tangents else "dynamo"
                self.message = self._finding(note, layer)
            elif not same_bits(real.tangents[path], expected):
                error = UnavailableError("they differ from eager's, and no graph holds them")
                self.call.tell_unchecked("the tangents", error)

    def _reads_numbers(self) -> bool:
        def run() -> bool:
            with having(mode=Mode.UNCOMPILED, call=self.call):
                plain = self.functions[Mode.UNCOMPILED]
                return reads_numbers(lambda: plain(*self.args, **self.keywords))

        try:
            self.way.reads_numbers = self.way.reads_numbers or self._aside(run)[0]
        except UnavailableError as error:
            self.failure = error
        return self.way.reads_numbers

    def _check_kinds(self, real: Returned) -> None:
        expected = self.traced.returned.kinds
        path = next((k for k, kind in expected.items() if real.kinds.get(k) != kind), None)
        if path and not self._reads_numbers():
            got = real.kinds.get(path, "missing")
            note = f"{path} is {got}, where uncompiled it is {expected[path]}"
            self.message = self._finding(note, None)

    def _check_modes(self) -> None:
        for name, got in present_modes().items():
            if got != (expected := self.uncompiled.modes[name]):
                note = f"after it, {name} is {got}, where uncompiled it is {expected}"
                layer = "dynamo" if self.traced.modes[name] == got else None
                self.message = self._finding(note, layer)

    def _check_cached_code_ran(self) -> None:
        """Later graphs do not count, since chance or rounding may lead the runs to other ones."""
        if self.traced.is_first_graph_new and self.call.number not in self.call.counts.compiling:
            why = "in a fork, Dynamo compiles it anew, where the real call runs cached code"
            self.call.tell_unchecked("Dynamo's guards", UnavailableError(why))

    def tell_of_shared_error(self) -> None:
        """Once the real call has raised through no fault of the compiler's."""
        self.message = None
        if self.uncompiled.error and not self.failure:
            self._check_modes()
        self._send()

    def _send(self) -> None:
        if self.message:
            header, data = self.message
            link().tell(header | {"site": self.call.site(self.phase)}, lend(data))

    def tell(self, result: Any) -> None:
        """Once the real call has returned."""
        a, b = self.uncompiled, self.traced
        if a.error and (not b.error or b.has_graph_raised):
            note = f"it returns, where uncompiled it raises {a.error}"
            self.message = self._finding(note, None if b.error else "dynamo")
        elif a.error or b.error:
            self.failure = UnavailableError(f"when it is run aside, it raises {a.error or b.error}")
        elif not (self.message or self.failure):
            self._check_tangents(real := Returned.of(result))
            self._check_kinds(real)
            self._check_modes()
            self._check_cached_code_ran()
        with self.files:
            if self.failure:
                self.call.tell_unchecked("Dynamo's trace", self.failure)
            else:
                self._send()


def _number(text: str | None) -> float | int | None:
    for kind in (int, float):
        with contextlib.suppress(TypeError, ValueError):
            return kind(text)  # type: ignore[arg-type]
    return None
