"""torch-mlir: its own pipelines down to linalg, and from there plain loops that LLVM compiles."""

import ctypes
import functools
import importlib.metadata
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from torch_mlir import execution_engine, ir, passmanager
from torch_mlir.dialects import torch as torch_dialect

from ..target import Graph, InputError, Stage, Target
from . import memrefs
from .isolated import RUNNING, begin_stage, isolated
from .tool import Tool, with_node_names

_TO_LINALG = "torchdynamo-export-to-torch-backend-pipeline,"
_TO_LINALG += "torch-backend-to-linalg-on-tensors-backend-pipeline"
# torch-mlir-opt lacks most of the rest, so Python's bindings run them. Buffers are never freed,
# since the program runs once in a fork.
_TO_LOOPS = [
    "func.func(refback-generalize-tensor-pad)",
    "func.func(refback-generalize-tensor-concat)",
    "func.func(linalg-generalize-named-ops)",
    "func.func(linalg-fuse-elementwise-ops)",
    "func.func(tm-tensor-bufferize)",
    "one-shot-bufferize{copy-before-write bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map}",
    "refback-mlprogram-bufferize",
    "func.func(tm-tensor-to-loops)",
    "func.func(convert-bufferization-to-memref)",
    "func.func(refback-munge-memref-copy)",
    "func.func(convert-linalg-to-loops)",
]
_TO_LLVM = [
    *["expand-strided-metadata", "lower-affine", "convert-scf-to-cf"],
    *["convert-complex-to-standard", "func.func(refback-expand-ops-for-llvm)"],
    *["func.func(arith-expand{include-bf16})", "func.func(llvm-request-c-wrappers)"],
    *["func.func(convert-math-to-llvm)", "convert-math-to-libm", "finalize-memref-to-llvm"],
    *[f"convert-{name}-to-llvm" for name in ("complex", "arith", "vector", "func", "cf", "ub")],
    "reconcile-unrealized-casts",
]
# The passes that a program can sometimes do without.
_OPTIONAL = {
    "fusion": ["linalg-fuse-elementwise-ops"],
    "torch ops": ["torch-recompose-complex-ops", "torch-decompose-complex-ops"],
    "clean-up": ["cse", "canonicalize"],
}

OPT = Tool("TGDB_TORCH_MLIR_OPT", "torch_mlir", "_mlir_libs/torch-mlir-opt")


@functools.cache
def _spelt_out() -> str:
    """The pipeline of torch-mlir-opt, pass by pass."""
    dump = OPT.remarks([*_flags_without(()), "--dump-pass-pipeline", "-o", "/dev/null"])
    return re.sub(r"\n *", "", dump[dump.index("builtin.module(") :])


def _flags_without(passes: Collection[str]) -> list[str]:
    if not passes:
        return [f"--pass-pipeline=builtin.module({_TO_LINALG})"]
    text = re.sub(rf"(?<=[(,])({'|'.join(passes)})(\{{[^}}]*\}})?(?=[,)])", "", _spelt_out())
    return ["--pass-pipeline=" + re.sub(r",+(?=[,)])|(?<=\(),+", "", text)]


def _linalg_of(graph: Graph, switched_off: Collection[str] = ()) -> str:
    return OPT.compile(_flags_without(switched_off), graph).decode()


def _run_passes(module: Any, pipelines: Sequence[str], skipped: Collection[str]) -> Iterator[str]:
    """Gives the name of each when it has run."""
    for pipeline in pipelines:
        name = re.split(r"[{)]", pipeline.removeprefix("func.func("))[0]
        if name not in skipped:
            begin_stage(name)
            passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
            yield name


def _parsed(text: str) -> Any:
    context = ir.Context()
    torch_dialect.register_dialect(context)
    context.enable_multithreading(False)
    context.__enter__()  # for the rest of the fork's life
    # Only a pass that needs the tm_tensor dialect can load it.
    loader = passmanager.PassManager.parse("builtin.module(func.func(convert-torch-to-tmtensor))")
    loader.run(ir.Module.parse("module {}").operation)
    return ir.Module.parse(text)


def _execute(linalg: str, graph: Graph, switched_off: Collection[str]) -> list[Any]:
    module = _parsed(linalg)
    list(_run_passes(module, [*_TO_LOOPS, *_TO_LLVM], switched_off))
    begin_stage("LLVM")
    engine = execution_engine.ExecutionEngine(module, opt_level=0)  # more can take minutes
    for name, routine in memrefs.BF16_ROUTINES.items():
        engine.raw_register_runtime(name, ctypes.cast(routine, ctypes.c_void_p))
    engine.raw_lookup("main")
    begin_stage(RUNNING)
    return memrefs.call(
        functools.partial(engine.invoke, "main"), graph.mlir_arguments, graph.outputs
    )


def _later_stages(linalg: str) -> list[Stage]:
    module = _parsed(linalg)
    how = {"large_elements_limit": 16, "enable_debug_info": True, "use_local_scope": True}
    return [
        Stage(name, with_node_names(module.operation.get_asm(**how)))
        for name in _run_passes(module, _TO_LOOPS, ())
    ]


class TorchMlir(Target):
    reads_mlir = True
    language = "mlir"

    def describe(self) -> str:
        return f"torch-mlir {importlib.metadata.version('torch-mlir')}"

    def run(self, graph: Graph, switched_off: Collection[str]) -> Sequence[Any]:
        if self.variant:
            raise InputError("torch-mlir has no variants")
        linalg = _linalg_of(graph, switched_off)
        return isolated(lambda: _execute(linalg, graph, switched_off), graph.timeout)

    def stages(self, graph: Graph) -> Iterable[Stage]:
        yield from OPT.stages(_flags_without(()), graph)
        linalg = _linalg_of(graph)
        yield from isolated(lambda: _later_stages(linalg), graph.timeout)

    def switches(self, graph: Graph) -> Mapping[str, Sequence[str]]:
        return _OPTIONAL

    def spell_switch(self, switched_off: Collection[str]) -> str:
        return f"# leave {' and '.join(switched_off)} out of the pass pipeline"
