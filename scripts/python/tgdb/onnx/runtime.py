"""ONNX Runtime, on the CPU."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnxruntime

from ..mlir.isolated import isolated
from ..target import CrashError, Graph, InputError, Node, Stage, Target, Value
from . import session, storage
from .export.model import can_translate, model_of
from .listing import listing
from .session import FEATURES, LEVELS, Setup

_MOST_SECONDS = 120  # to find what fires. Past that, all transformers are tried

# The log does not name the rules inside these transformers. ONNX Runtime ignores a name that it
# does not know, and a rule that is missing here leaves the blame with its transformer.
_RULES = {
    "Level1_RuleBasedTransformer": """
        EliminateIdentity EliminateSlice UnsqueezeElimination EliminateDropout ExpandElimination
        CastElimination CastChainElimination PreShapeNodeElimination NoopElimination DivMulFusion
        FuseReluClip GemmSumFusion GemmTransposeFusion NotWhereFusion ConvAddFusion ConvMulFusion
        ConvBNFusion Pad_Fusion MatMul_BatchNormalization_Fusion LabelEncoderFusion""",
    "Level2_RuleBasedTransformer": "ClipQuantRewrite ReluQuantRewrite",
}


@contextlib.contextmanager
def _on_disk(model: storage.Model) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tgdb-", dir=os.environ.get("TGDB_SCRATCH")) as folder:
        path = Path(folder) / "model.onnx"
        storage.save(dataclasses.replace(model, inputs={}), path)
        yield path


def _firing(level: str, path: Path) -> list[str]:
    """With those that step in when others are off, as the second GeluFusion does."""
    order = session.transformers(Setup(level), path)
    fired: set[str] = set()
    latest = order
    while new := {name for name, has_fired in latest.items() if has_fired} - fired:
        fired |= new
        latest = session.transformers(Setup(level, fired), path)
        order = order | latest
    return [name for name in order if name in fired]


def _all_transformers(level: str) -> list[str]:
    x = Value("x", "i64", [0], [1], False, False, False)
    with _on_disk(model_of(Graph([x], [], [x]))) as path:
        return list(session.transformers(Setup(level), path))


def _optimised(level: str, path: Path) -> Any:
    setup, saved = Setup(level), path.with_name(f"{level}.onnx")
    options = setup.options()
    options.optimized_model_filepath = str(saved)
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, f"{level}.data")
    setup.open(path, options)
    return storage.load(saved)


class OnnxRuntime(Target):
    @property
    def level(self) -> str:
        if self.variant and self.variant not in LEVELS:
            raise InputError(
                f"onnxruntime has the variants {', '.join(LEVELS)}, not '{self.variant}'"
            )
        return self.variant or "all"

    @property
    def levels(self) -> list[str]:
        """Those that optimise, up to this one."""
        names = list(LEVELS)
        return names[1 : names.index(self.level) + 1]

    def takes(self, node: Node) -> bool:
        return super().takes(node) and can_translate(node)

    def describe(self) -> str:
        return f"ONNX Runtime {onnxruntime.__version__}"

    def run(self, graph: Graph, switched_off: Collection[str]) -> Sequence[Any]:
        setup, model = Setup(self.level, switched_off), model_of(graph)
        if not graph.outputs:
            return []
        with _on_disk(model) as path:
            return session.run(setup.open(path), model.inputs)

    def stages(self, graph: Graph) -> Iterator[Stage]:
        sources = {node.source for node in graph.nodes}
        with _on_disk(model_of(graph)) as path:
            yield Stage("export", listing(storage.load(path), sources))
            for level in ["none", *self.levels]:
                yield Stage(level, listing(_optimised(level, path), sources))

    def switches(self, graph: Graph) -> Mapping[str, Sequence[str]]:
        level = self.level
        with _on_disk(model_of(graph)) as path:
            try:
                names = isolated(lambda: _firing(level, path), _MOST_SECONDS)
            except CrashError:
                names = _all_transformers(level)
        optimizers = [own for name in names for own in [name, *_RULES.get(name, "").split()]]
        layers = {"optimizer": optimizers, "level": self.levels, "session": list(FEATURES)}
        return {layer: parts for layer, parts in layers.items() if parts}

    def spell_switch(self, switched_off: Collection[str]) -> str:
        return Setup(self.level, switched_off).as_python()
