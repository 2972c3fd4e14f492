"""Watching one compile by Inductor, without changing what it does.

Every name used here is private to PyTorch. One that is missing leaves its part of the record empty,
and so does an error in a hook: neither may spoil the compile.
"""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from . import additions, provenance
from .provenance import Provenance

PATTERN_ENTRIES = ("GraphPatternEntry", "LoweringPatternEntry", "ReplacementPatternEntry")


def find(path: str) -> Any:
    module, _, attribute = path.partition(":")
    try:
        found = importlib.import_module(module)
    except ImportError:
        return None
    return getattr(found, attribute, None) if attribute else found


def patched(stack: contextlib.ExitStack, path: str, name: str, around: Callable[..., Any]) -> None:
    """Until the stack closes, `around` gets the original function and its arguments."""
    owner = find(path)
    if original := getattr(owner, name, None):

        def hooked(*args: Any, **keywords: Any) -> Any:
            return around(original, *args, **keywords)

        stack.enter_context(mock.patch.object(owner, name, hooked))


def pattern_name(entry: Any) -> str:
    handler = getattr(entry, "handler", None)
    return str(getattr(entry, "pattern_name", None) or getattr(handler, "__name__", "unnamed"))


class Observer:
    """Notes what each fx node was lowered to. A subclass may follow the passes too."""

    def __init__(self, origins: Provenance) -> None:
        self.origins = origins
        self.lowered: dict[Any, Any] = {}
        self.lowering: Any = None  # Inductor's GraphLowering
        self.module: Any = None  # the generated Python
        self.inputs: list[Any] = []  # as Dynamo hands them to the backend
        self.passes: list[str] = []  # those under way, outermost first
        self.rules: set[str] = set()  # the patterns that matched, and the ops that were lowered
        self.patterns: list[Any] = []  # the entries of those that matched
        self.failed_passes: list[str] = []  # that an error has left, innermost first
        self.custom_pass: str | None = None  # the name of the user's that is under way
        self.optimises_layout = self.pads = self.uses_cuda_graphs = self.is_partitioned = False
        self.padded_before = find("torch._inductor.metrics:num_comprehensive_padding")

    def on_graph(self, stage: str, rule: str, graph: Any) -> None:
        """The graph as it is after `rule`, which may not have changed it."""

    def hook_more(self, stack: contextlib.ExitStack) -> None:
        """For a subclass."""

    def _hook(
        self,
        stack: contextlib.ExitStack,
        path: str,
        name: str,
        before: Callable[..., Any] | None = None,
        after: Callable[..., Any] | None = None,
    ) -> None:
        """`after` gets the result first, and then the arguments."""

        def around(original: Any, *args: Any, **keywords: Any) -> Any:
            with contextlib.suppress(Exception):
                if before:
                    before(*args)
            result = original(*args, **keywords)
            with contextlib.suppress(Exception):
                if after:
                    after(result, *args)
            return result

        patched(stack, path, name, around)

    def _reach_backend(self, _: Any, module: Any, inputs: Any) -> None:
        self.inputs = list(inputs)
        self.on_graph("dynamo", "trace", module.graph)

    def _reach_joint_passes(self, module: Any, *_: Any) -> None:
        self.origins.match_values(module.graph)
        self.on_graph("aot_autograd", "decompose", module.graph)

    def _enter_pass(self, watcher: Any) -> None:
        if not self.passes:
            self.on_graph("between_passes", "unnamed", watcher.gm.graph)
        self.passes.append(watcher.passname)

    def _start_pass(self, _: Any, function: Any) -> None:
        code = additions.foreign_code(function, 1)
        self.custom_pass = code and additions.Addition(additions.PASS, code, function).name

    def _leave_pass(self, watcher: Any, error: Any, *_: Any) -> None:
        stage, rule = self.passes[0], self.passes.pop()
        self.failed_passes += [rule] if error else []
        self.on_graph(stage, self.custom_pass or rule, watcher.gm.graph)
        self.custom_pass = self.custom_pass if self.passes else None

    def _match_pattern(self, entry: Any, *_: Any) -> None:
        self.patterns.append(entry)

    def _partition(self, *_: Any) -> None:
        self.is_partitioned = True

    def _pad(self, _: Any, layout: Any) -> None:
        self.pads = find("torch._inductor.metrics:num_comprehensive_padding") > self.padded_before

    def _apply_pattern(self, _: Any, entry: Any, match: Any, graph: Any, node: Any) -> None:
        self.rules.add(f"pattern {pattern_name(entry)}")
        self.on_graph(self.passes[0], f"pattern {pattern_name(entry)}", graph)

    def _reach_lowering(self, lowering: Any, *_: Any) -> None:
        self.optimises_layout |= bool(getattr(lowering, "layout_opt", False))
        self.uses_cuda_graphs |= bool(find("torch._inductor.config").triton.cudagraphs)
        self.on_graph("between_passes", "unnamed", lowering.module.graph)

    def _lower_node(self, result: Any, lowering: Any, node: Any) -> None:
        self.lowered[node] = result
        if name := getattr(node.target, "_opname", None):
            self.rules.add(f"lowering {name}")

    def _generate(self, module: Any, lowering: Any) -> None:
        self.module, self.lowering = module, lowering

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        passes = "torch.fx.passes.graph_transform_observer:GraphTransformObserver"
        lowering = "torch._inductor.graph:GraphLowering"
        with contextlib.ExitStack() as stack:
            self._hook(stack, "torch:_TorchCompileInductorWrapper", "__call__", self._reach_backend)
            joint = "_recursive_joint_graph_passes"
            self._hook(stack, "torch._inductor.compile_fx", joint, self._reach_joint_passes)
            self._hook(stack, "torch.fx:Node", "replace_all_uses_with", _before_replacing)
            self._hook(stack, passes, "apply_graph_pass", self._start_pass)
            self._hook(stack, passes, "__enter__", self._enter_pass)
            self._hook(stack, passes, "__exit__", self._leave_pass)
            for entry in PATTERN_ENTRIES:
                path = f"torch._inductor.pattern_matcher:{entry}"
                self._hook(stack, path, "apply", self._match_pattern, self._apply_pattern)
            self._hook(stack, "torch._inductor.compile_fx", "partition_fn", self._partition)
            self._hook(stack, "torch._inductor.ir:Layout", "pad_strides", after=self._pad)
            self._hook(stack, lowering, "run", self._reach_lowering)
            self._hook(stack, lowering, "run_node", after=self._lower_node)
            self._hook(stack, lowering, "compile_to_module", after=self._generate)
            self.hook_more(stack)
            yield


def _before_replacing(old: Any, new: Any, *_: Any) -> None:
    provenance.hand_on(old, new)
