"""XLA, through JAX."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import ml_dtypes

from ..arrays import numpy_dtype
from ..stablehlo import export, module, originals
from ..stablehlo.module import Function
from ..stablehlo.types import tensor_type
from ..target import (
    CrashError,
    Graph,
    Kernel,
    Layer,
    Node,
    Result,
    Stage,
    Switch,
    Target,
    UnavailableError,
)
from . import hlo, repro
from .compiler import compile_and_run

TF32_ERROR = 2.0**-9  # in a product of two factors that are each cut to 10 bits
ARITHMETIC: dict[str, Any] = {"flushes_subnormals": True, "has_rough_functions": True}
# By device: choices of its back end, each with the flags that switch it off.
_CHOICES: dict[str, dict[str, dict[str, Any]]] = {
    "cpu": {
        "YNNPACK": {"xla_cpu_experimental_ynn_fusion_type": ""},
        "XNNPACK": {"xla_cpu_use_xnnpack": False},
        "fusion emitters": {"xla_cpu_use_fusion_emitters": False},
    },
    "cuda": {
        "command buffers": {"xla_gpu_enable_command_buffer": ""},
        "Triton products": {"xla_gpu_enable_triton_gemm": False},
        "autotuning": {"xla_gpu_autotune_level": 0},
    },
}
_LAST_CHOICE = {"LLVM's optimiser": {"xla_backend_optimization_level": 0}}
_NARROW = {
    "i2": ml_dtypes.int2,
    "i4": ml_dtypes.int4,
    "ui2": ml_dtypes.uint2,
    "ui4": ml_dtypes.uint4,
}


def product_error(function: Function, platform: str) -> float:
    """On a GPU, a product of f32 uses TF32 unless it asks for more."""

    def may_be_cut(op: Any) -> bool:
        is_product = op.name in ("stablehlo.dot_general", "stablehlo.dot", "stablehlo.convolution")
        has_own = (
            "HIGHEST" in op.attributes.get("precision_config", "") or "algorithm" in op.attributes
        )
        return is_product and not has_own and "f32" in op.operands[0].type

    ops = (inner for op in function.body.ops for inner in op.walk())
    return TF32_ERROR if platform != "cpu" and any(map(may_be_cut, ops)) else 0


def arrays_for(function: Function, graph: Graph) -> list[Any]:
    elements = (tensor_type(x.type).element for x in function.body.arguments)
    given = zip(originals.arguments_of(graph), elements)
    return [x.astype(_NARROW[element]) if element in _NARROW else x for x, element in given]


def cause_of(error: Exception) -> str:
    """Without the names and sizes that change while a graph is reduced."""
    return re.sub(r"%[\w.\-]+|(?<![A-Za-z\d])\d+", "N", str(error).splitlines()[0])[:120]


@contextlib.contextmanager
def _as_crash() -> Iterator[None]:
    try:
        yield
    except jax.errors.JaxRuntimeError as error:
        line = str(error).splitlines()[0]
        if line.startswith(("UNIMPLEMENTED", "RESOURCE_EXHAUSTED")):
            raise UnavailableError(f"XLA cannot run this: {line[:300]}") from error
        raise CrashError(cause_of(error), str(error)[:2000]) from error


@functools.lru_cache(4)
def _compiled(
    text: str, device: Any, flags: tuple[tuple[str, Any], ...]
) -> tuple[hlo.Program, Any]:
    """A running program's calls are often looked into with the same probes."""
    executable, run = compile_and_run(text, device, dict(flags))
    return hlo.Program(executable.get_hlo_text()), run


class Xla(Target):
    language = originals.LANGUAGE
    basic_ops = export.BASIC_OPS
    raises_crash_errors = True

    @property
    def platform(self) -> str:
        return self.variant or "cpu"

    @functools.cached_property
    def device(self) -> Any:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # a program may have the GPU too
        try:
            return jax.devices(self.platform)[0]
        except RuntimeError as error:
            raise UnavailableError(
                "JAX finds no GPU; `pip install 'jax[cuda13]'` adds its plugin"
            ) from error

    def takes(self, node: Node) -> bool:
        return False

    def describe(self) -> str:
        return f"JAX {jax.__version__} on {self.device.device_kind}"

    def _flags(self, off: Switch) -> dict[str, Any]:
        if not off.layer:
            return {}
        return (_CHOICES[self.platform] | _LAST_CHOICE).get(off.layer) or {
            "xla_disable_hlo_passes": off.layer
        }

    def run(self, graph: Graph, switched_off: Switch) -> Sequence[Any]:
        if not graph.outputs:
            return []
        function = export.function_of(graph)
        with _as_crash():
            program, run = _compiled(
                module.module_text(function), self.device, (*self._flags(switched_off).items(),)
            )
            arrays = run(arrays_for(function, graph))
        outputs = [
            x.astype(numpy_dtype(own.dtype), copy=False) for x, own in zip(arrays, graph.outputs)
        ]
        kernels = {hlo.node_in(label): name for label, name in program.kernel_by_label().items()}
        kernels |= {
            x.name: name
            for x, name in zip(graph.outputs, program.result_kernels(len(outputs)))
            if name
        }
        error = product_error(function, self.platform)
        return Result(outputs, kernels=kernels, product_error=error, **ARITHMETIC)

    def stages(self, graph: Graph) -> Iterator[Stage]:
        text = module.module_text(export.function_of(graph))
        with tempfile.TemporaryDirectory(dir=os.environ.get("TGDB_SCRATCH")) as folder:
            flags = {
                "xla_dump_to": folder,
                "xla_dump_hlo_pass_re": ".*",
                "xla_dump_hlo_as_text": True,
            }
            try:
                with _as_crash():
                    final = compile_and_run(text, self.device, flags)[0].get_hlo_text()
            finally:
                yield from (Stage(name, own) for name, own in hlo.passes_in(Path(folder)))
        kernels = [
            Kernel(
                x.name,
                hlo.marked(f"{x.source}\n") or f"{x.source.strip()}\n",
                [*dict.fromkeys(map(hlo.node_in, x.labels))],
            )
            for x in hlo.Program(final).kernels
        ]
        yield Stage("codegen", hlo.marked(final), kernels=kernels)

    def layers(self, graph: Graph) -> Iterable[Layer]:
        """The later first: to leave out an earlier pass may only hide what a wrong one matches."""
        passes: list[str] = []
        with contextlib.suppress(CrashError):
            passes.extend(stage.name for stage in self.stages(graph))
        names = dict.fromkeys(name for name in reversed(passes) if name not in ("hlo", "codegen"))
        return [Layer(name) for name in [*_CHOICES[self.platform], *names, *_LAST_CHOICE]]

    def spell_switch(self, switched_off: Switch) -> str:
        words = (
            f"--{name}={str(x).lower() if isinstance(x, bool) else x}"
            for name, x in self._flags(switched_off).items()
        )
        return f'import os\nos.environ["XLA_FLAGS"] = "{" ".join(words)}"  # before JAX is imported'

    def write_repro(
        self, graph: Graph, path: Path, expected: Sequence[Any], bounds: Sequence[Any]
    ) -> Path | None:
        function = export.function_of(graph)
        return repro.write(
            function, arrays_for(function, graph), expected, bounds, self.platform, path
        )
