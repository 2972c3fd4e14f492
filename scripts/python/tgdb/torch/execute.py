"""Running a graph that tgdb has written as Python: eagerly, or through torch.compile."""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib
import itertools
import linecache
import os
import re
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config

from ..errors import CrashError, UnavailableError, explanation, headline, last_frames, native_frames
from ..target import Graph, Result
from . import settings
from .inductor import margins
from .read.spelling import NAMESPACES, register
from .tensors import as_tensor, leaves, overlap, same_bits, storage_key

_serials = itertools.count()
_SOURCES_KEPT = 64  # for tracebacks
_MODULES_KEPT = 2  # for Dynamo to import; each holds a graph's data

# Without these, item and nonzero end a graph, and Python would run what lies between.
_WHOLE_GRAPH = {"capture_scalar_outputs": True, "capture_dynamic_output_shape_ops": True}
_WHOLE_GRAPH["suppress_errors"] = False


def import_compiler() -> None:
    """What a first torch.compile would spend seconds on importing."""
    for name in ("compile_fx", "codegen.cpp", "scheduler", "fx_passes.mkldnn_fusion"):
        with contextlib.suppress(ImportError):
            importlib.import_module(f"torch._inductor.{name}")


def find_op(name: str) -> Any:
    """An op of the dispatcher, by its path under torch.ops; never any other attribute."""
    namespace, base, *overload = name.split(".")
    register(namespace)
    packet = getattr(getattr(torch.ops, namespace, None), base, None)
    names = overload or (
        packet.overloads() if isinstance(packet, torch._ops.OpOverloadPacket) else []
    )
    for op in (getattr(packet, own, None) for own in names):
        if isinstance(op, torch._ops.OpOverload) and torch._C._dispatch_has_kernel(op.name()):
            return op
    raise UnavailableError(f"PyTorch {torch.__version__} has no op {name}")


def require_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise UnavailableError(f"PyTorch {torch.__version__} finds no GPU here")


def is_undetermined(op: Any) -> bool:
    """Random, or reading memory that nothing has written."""
    return torch.Tag.nondeterministic_seeded in op.tags or "empty" in op.name()


class Program:
    """A graph's PyTorch source, as a `function` with its `inputs`."""

    def __init__(self, graph: Graph, device: str = "cpu", copies: bool = True) -> None:
        """Unless it `copies`, the function may write to the graph's data, and that goes unseen.

        A history always gets copies, since it calls the function more than once.
        """
        assert graph.pytorch, "only a target with reads_pytorch gets the source"
        self.source, self.data = graph.pytorch, graph.pytorch.storages
        self.device, self.copies, self.is_probed = device, copies, graph.is_probed
        self.storages: dict[int, torch.Tensor] = {}
        for name in self.source.opaque_ops:
            find_op(name)
        self.names = self._prepare(self.source.text)
        self.function: Callable[..., Any] = self.names["program"]
        self.copies |= "HISTORY" in self.names
        self.inputs: list[Any] = self.names["make_inputs"]()
        self.shown: list[Any] = []  # eager's, in place of results that `function` does not give
        self.true_gradients: list[torch.Tensor] | None = None  # once its history is followed

    def follow_history(self) -> None:
        """From now on, a call comes with what the graph's `history` options tell, if any."""
        if "HISTORY" not in self.names:
            return
        try:
            results, self.true_gradients = self.names["call_with_history"](
                self.function, self.inputs, is_truth=True
            )
        except Exception as error:
            raise UnavailableError(f"eager cannot follow its history: {headline(error)}") from error
        self.inputs = self.names["make_inputs"]()
        count, whole = self.names["HISTORY"]["output_count"], self.function
        if self.true_gradients and results[count:] and not self.is_probed:
            # As outputs, the draws that are on show would change what the partitioner saves.
            self.function, self.shown = lambda *inputs: whole(*inputs)[:count], results[count:]

    def _run(self, function: Callable[..., Any]) -> tuple[Any, str | None]:
        if self.true_gradients is None:
            return function(*self.inputs), None
        outputs, gradients = self.names["call_with_history"](function, self.inputs)
        judge = functools.partial(self.names["wrong_gradient"], gradients, self.true_gradients)
        if not (wrong := judge()) and (doubt := judge(counts_doubts=True)):
            raise UnavailableError(f"{doubt}, and tgdb cannot tell whether rounding explains that")
        return outputs + self.shown, wrong

    def call(self, function: Callable[..., Any]) -> Result:
        """Calls `self.function`, or what a compiler has made of it."""
        (outputs, wrong_gradient), written = self._run(function), self.source.written
        strays = [place for place in self.changed() if place not in written]
        return Result(
            result_tensors([outputs, [self.storages[place] for place in written]]),
            stray_writes={place: self.storages[place].clone() for place in strays[:1]},
            owners=() if self.true_gradients else owners(outputs, self.storages),
            wrong_gradient=wrong_gradient,
        )

    def _load(self, place: int, device: str | None = None) -> torch.Tensor:
        self.storages[place] = self.data[place].to(device or self.device, copy=self.copies)
        return self.storages[place]

    def changed(self) -> list[int]:
        """The places of the storages that no longer hold their data."""
        copies = {k: now for k, now in self.storages.items() if now is not self.data[k]}
        return [k for k, now in copies.items() if not same_bits(now, self.data[k])]

    def rewind(self) -> None:
        """Makes the inputs and the random numbers what they were before the first call."""
        for place in self.changed():
            self.storages[place].copy_(self.data[place])
        torch.manual_seed(0)

    def _prepare(self, text: str) -> dict[str, Any]:
        require_device(self.device)
        for own in NAMESPACES:
            if f"torch.ops.{own}." in text:
                register(own)
        serial = next(_serials)
        name = f"<graph {serial}>"
        linecache.cache.pop(f"<graph {serial - _SOURCES_KEPT}>", None)
        linecache.cache[name] = (len(text), None, text.splitlines(True), name)
        sys.modules.pop(f"graph{serial - _MODULES_KEPT}", None)
        module = sys.modules[f"graph{serial}"] = types.ModuleType(f"graph{serial}")
        namespace = vars(module)
        namespace.update(device=self.device, load=self._load)
        try:
            exec(compile(text, name, "exec", dont_inherit=True), namespace)
        except ImportError as error:
            raise UnavailableError(f"PyTorch {torch.__version__} lacks {error.name}") from error
        torch.manual_seed(0)
        if self.device == "cuda":  # by default, cuDNN and cuBLAS keep fewer bits than f32
            torch.backends.cudnn.allow_tf32 = False
            torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        return namespace


def _graphs_compiled() -> int | None:
    counters = getattr(torch._dynamo.utils, "counters", None)
    return None if counters is None else int(counters["stats"]["unique_graphs"])


def _cannot_trace(error: Exception) -> bool:
    names = ("Unsupported", "UserError", "FailOnRecompileLimitHit")
    return isinstance(
        error, tuple(getattr(torch._dynamo.exc, n) for n in names if hasattr(torch._dynamo.exc, n))
    )


def is_refusal(error: Exception) -> bool:
    """It says what torch.compile cannot do here, and is no fault of a compiler's."""
    return _cannot_trace(error) or "InvalidCxxCompiler" in str(error)


def crash_from(error: Exception) -> CrashError:
    inner, line = getattr(error, "inner_exception", error), headline(error)
    if inner is not error and line.endswith(":"):
        line = f"{type(error).__name__}: {headline(inner)}"
    if faked := re.search(r"with fake tensors: .*: got (.*)", str(error)):
        line = f"{type(error).__name__}: with fake tensors, {faked[1]}"
        line = re.sub(r"\\nException raised from .*", "')", line)
    # The cause has no numbers, since names such as buf7 change with the graph around them.
    cause = re.sub(r"(?<![A-Z_])\d+", "N", re.sub(r'"/[^"]*/', '"', line))
    cause = re.sub(r"( [^;:]+)(?:;\1)+", r"\1", cause)  # a clause may come once for each dim
    cause += "".join(f" of {op}" for op in re.findall(r"Error in op: (\S+)", str(error))[:1])
    detail = f"{explanation(inner)}{last_frames(inner, 5)}{native_frames(inner)}"
    return CrashError(cause[:150], f"{line[:600]}\n{detail}")


def call_eagerly(call: Callable[[Any], Any], function: Any) -> Any:
    try:
        with torch.no_grad():
            result = call(function)
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except UnavailableError:
        raise
    except Exception as error:
        if _cannot_trace(error):
            raise UnavailableError(
                f"Dynamo cannot take this graph whole: {headline(error)}"
            ) from error
        if "InvalidCxxCompiler" in str(error):
            raise UnavailableError(
                "Inductor finds no C++ compiler; install g++, or name one in CXX"
            ) from error
        if refusal := re.search(r"[\w ]+ does not have a deterministic implementation", str(error)):
            raise UnavailableError(f"{refusal[0]}, so its options forbid it") from error
        raise crash_from(error) from error
    return result


def call_compiled(
    call: Callable[[Any], Any],
    function: Any,
    options: Mapping[str, Any],
    unchecked: dict[str, str],
    switch: contextlib.AbstractContextManager[None] | None = None,
) -> Any:
    """Gives `call` the compiled function. Whatever would fall back on eager raises instead.

    A cached graph would skip the passes, which could then be neither watched nor switched off.
    """
    if os.environ.get("TORCHDYNAMO_DISABLE") == "1" or torch._dynamo.config.disable:
        raise UnavailableError(
            "torch.compile is switched off by TORCHDYNAMO_DISABLE or TORCH_COMPILE_DISABLE"
        )
    torch.compiler.reset()
    if not margins.install():
        unchecked["writes past the end of a buffer"] = "this PyTorch allocates in another way"
    before = _graphs_compiled()
    with (
        settings.applied(options, unchecked) as keywords,
        torch._dynamo.config.patch(_WHOLE_GRAPH),
        torch._inductor.config.patch(fx_graph_cache=False),
        switch or contextlib.nullcontext(),
    ):
        result = call_eagerly(call, torch.compile(function, **(keywords | {"fullgraph": True})))
    if buffer := margins.overrun():
        raise CrashError("a write past the end of a buffer", f"the buffer is a {buffer}")
    if before is None:
        unchecked["a fall-back to eager"] = "this PyTorch does not count its graphs"
    elif before == _graphs_compiled() and not switch and "aten" in function.__code__.co_names:
        raise UnavailableError("torch.compile ran the graph eagerly, without compiling it")
    return result


def owners(outputs: Sequence[Any], storages: Mapping[int, torch.Tensor]) -> list[int]:
    """For each output, k if it is in input storage k, or -1 - k if output k is the first that it
    overlaps."""
    known = {storage_key(storage): place for place, storage in storages.items()}
    keys = [storage_key(output) if isinstance(output, torch.Tensor) else None for output in outputs]
    earlier = collections.defaultdict[Any, list[int]](list)

    def owner(place: int, key: Any) -> int:
        if key in known or not key:
            return known[key] if key else -1 - place
        earlier[key].append(place)
        return -1 - next(k for k in earlier[key] if overlap(outputs[k], outputs[place]))

    return [owner(place, key) for place, key in enumerate(keys)]


def result_tensors(results: Any) -> list[torch.Tensor | None]:
    return [None if leaf is None else as_tensor(leaf) for leaf in leaves(results)]
