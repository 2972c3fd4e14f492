"""IREE, from the torch dialect to the CPU of this machine."""

import functools
import importlib.metadata
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from iree import runtime

from ..arrays import dtype_name, numpy_dtype
from ..dtypes import DTYPES, DType
from ..errors import UnavailableError
from ..stablehlo import module, originals
from ..target import Graph, InputError, Stage, Target, Value
from .isolated import isolated
from .tool import Tool

_FLAGS = [
    "-",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-llvmcpu-link-embedded=false",  # so that f64 has the system's libm
]
# By layer, what can be switched off, and the flag that does it.
_SWITCHES = {
    "global optimisation": {
        "const-eval": "--iree-opt-const-eval=false",
        "const-expr-hoisting": "--iree-opt-const-expr-hoisting=false",
        "propagate-transposes": "--iree-global-opt-propagate-transposes=false",
    },
    "dispatch creation": {
        "aggressive-fusion": "--iree-dispatch-creation-enable-aggressive-fusion=false",
        "fuse-multi-use": "--iree-dispatch-creation-fuse-multi-use=false",
    },
    "code generation": {
        "host-features": "--iree-llvmcpu-target-cpu=generic",
        "ukernels": "--iree-llvmcpu-enable-ukernels=none",
        "vector-peeling": "--iree-llvmcpu-disable-vector-peeling",
        "distribution": "--iree-llvmcpu-disable-distribution",
    },
}
_FLAG_OF = {name: flag for layer in _SWITCHES.values() for name, flag in layer.items()}

COMPILE = Tool("TGDB_IREE_COMPILE", "iree.compiler", "_mlir_libs/iree-compile")


@functools.cache
def _known_flags() -> str:
    return COMPILE.remarks(["--help-list-hidden"])


def _element_type(dtype: DType) -> Any:
    """IREE spells float8_e5m2fnuz as FLOAT_8_E5M2_FNUZ, and all integers as signless."""
    words = re.findall(r"e\dm\d|[a-z]+|\d+", dtype.long_name.replace("uint", "int"))
    name = "BOOL_8" if dtype.name == "bool" else "_".join(words).upper()
    if not hasattr(runtime.HalElementType, name):
        raise UnavailableError(f"IREE takes no inputs in {dtype.name}")
    return getattr(runtime.HalElementType, name)


def _view_of(device: Any, array: Any) -> Any:
    return device.allocator.allocate_buffer_copy(
        memory_type=runtime.MemoryType.DEVICE_LOCAL,
        allowed_usage=runtime.BufferUsage.DEFAULT | runtime.BufferUsage.MAPPING,
        device=device,
        buffer=array if array.dtype.isbuiltin == 1 else array.view(f"u{array.itemsize}"),
        element_type=_element_type(DTYPES[dtype_name(array.dtype)]),
    )


def _array_of(view: Any, value: Value) -> Any:
    dtype = numpy_dtype(value.dtype)
    if 0 in view.shape:
        return np.empty(view.shape, dtype)
    count = int(np.prod(view.shape)) * dtype.itemsize
    return np.array(view.map().asarray([count], np.dtype(np.uint8))).view(dtype).reshape(view.shape)


def _execute(compiled: bytes, graph: Graph) -> list[Any]:
    config = runtime.Config("local-sync")
    module = runtime.VmModule.copy_buffer(config.vm_instance, compiled)
    context = runtime.VmContext(config.vm_instance, [*config.default_vm_modules, module])
    arrays = graph.mlir_arguments
    arguments, results = runtime.VmVariantList(len(arrays)), runtime.VmVariantList(0)
    for array in arrays:
        arguments.push_ref(_view_of(config.device, array))
    context.invoke(module.lookup_function("main"), arguments, results)
    return [
        _array_of(results.get_as_object(place, runtime.HalBufferView), value)
        for place, value in enumerate(graph.outputs)
    ]


class Iree(Target):
    reads_mlir = True
    language = "mlir stablehlo"

    def _flags(self, graph: Graph, switched_off: Collection[str] = ()) -> list[str]:
        """Also gives a graph that came from StableHLO its text."""
        dialect = "stablehlo" if graph.language == originals.LANGUAGE else "torch"
        if dialect != "torch":
            graph.mlir = module.module_text(originals.function_of(graph))
        if self.variant not in ("", "O0", "O1", "O2", "O3"):
            raise InputError(f"iree has the variants O0 to O3, not '{self.variant}'")
        level = [f"--iree-opt-level={self.variant}"] * bool(self.variant)
        flags = [
            *_FLAGS,
            f"--iree-input-type={dialect}",
            *level,
            *(_FLAG_OF[name] for name in switched_off),
        ]
        return list({flag.partition("=")[0]: flag for flag in flags}.values())

    def describe(self) -> str:
        return f"IREE {importlib.metadata.version('iree-base-compiler')}"

    def run(self, graph: Graph, switched_off: Collection[str]) -> Sequence[Any]:
        compiled = COMPILE.compile(self._flags(graph, switched_off), graph)
        return isolated(lambda: _execute(compiled, graph), graph.timeout)

    def stages(self, graph: Graph) -> Iterable[Stage]:
        return COMPILE.stages([*self._flags(graph), "--compile-to=executable-sources"], graph)

    def switches(self, graph: Graph) -> Mapping[str, Sequence[str]]:
        return {
            layer: [name for name, flag in own.items() if flag.partition("=")[0] in _known_flags()]
            for layer, own in _SWITCHES.items()
        }

    def spell_switch(self, switched_off: Collection[str]) -> str:
        return " ".join(["iree-compile", *(_FLAG_OF[name] for name in switched_off)])
