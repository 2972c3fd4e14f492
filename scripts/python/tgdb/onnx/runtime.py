"""ONNX Runtime, on the CPU."""

import contextlib
import dataclasses
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnxruntime

from ..mlir.isolated import isolated
from ..target import CrashError, Graph, InputError, Node, Stage, Target, UnavailableError, Value
from . import session, storage
from .assembly import as_own_file
from .export.model import can_translate, model_of
from .listing import listing
from .originals import LANGUAGE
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


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tgdb-", dir=os.environ.get("TGDB_SCRATCH"))


@contextlib.contextmanager
def _on_disk(graph: Graph) -> Iterator[tuple[storage.Model, Path]]:
    """That is the user's own file, unless the graph has been edited."""
    model, given = model_of(graph), Path(graph.path)
    if given.suffix == ".onnx" and (own := as_own_file(model, given)):
        yield own, given
        return
    with _scratch() as folder:
        path = Path(folder) / "model.onnx"
        storage.save(dataclasses.replace(model, inputs={}), path)
        yield model, path


def _sources_of(model: storage.Model) -> dict[str, str]:
    """By the names of its values, and of its nodes."""
    nodes = (node for node in model.proto.graph.node if node.name)
    named = {node.name: model.sources[next(filter(None, node.output))] for node in nodes}
    return named | model.sources


def _plain_failure(model: storage.Model, path: Path) -> CrashError | None:
    try:
        session.run(Setup("none").open(path), model.inputs, model.results)
    except CrashError as crash:
        return crash
    return None


def _run(setup: Setup, model: storage.Model, path: Path) -> list[Any]:
    """A failure that needs the optimisations is another one, and their fault whatever it says."""
    try:
        return session.run(setup.open(path), model.inputs, model.results)
    except CrashError as crash:
        plain = crash if setup.effective_level == "none" else _plain_failure(model, path)
        if isinstance(plain, session.RefusalError):
            raise UnavailableError(f"onnxruntime cannot run this model: {plain.detail}") from crash
        crash.cause += "" if plain else " (only with optimisations)"
        raise


def _blamed_node(crash: CrashError, model: storage.Model) -> str:
    """A node without a name is told by its op, if no other has that."""
    kind = re.search(r"while running (\w+) node", crash.detail)
    alike = [node for node in model.proto.graph.node if kind and node.op_type == kind[1]]
    name = crash.node or (next(filter(None, alike[0].output)) if len(alike) == 1 else "")
    sources = _sources_of(model)
    return sources.get(name) or sources.get(name.partition("/")[0], "")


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
    with _on_disk(Graph([x], [], [x])) as (_, path):
        return list(session.transformers(Setup(level), path))


def _optimised(level: str, path: Path, folder: Path) -> Any:
    setup, saved = Setup(level), folder / f"{level}.onnx"
    options = setup.options()
    options.optimized_model_filepath = str(saved)
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, f"{level}.data")
    setup.open(path, options)
    return storage.load(saved)


class OnnxRuntime(Target):
    language = LANGUAGE
    takes_regions = True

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
        setup = Setup(self.level, switched_off)
        if not graph.outputs:
            return []
        with _on_disk(graph) as (model, path):
            try:
                return _run(setup, model, path)
            except CrashError as crash:
                crash.node = _blamed_node(crash, model)
                raise

    def stages(self, graph: Graph) -> Iterator[Stage]:
        with _on_disk(graph) as (model, path), _scratch() as folder:
            sources = _sources_of(model)
            yield Stage(
                "model" if graph.language else "export", listing(storage.load(path), sources)
            )
            for level in ["none", *self.levels]:
                yield Stage(level, listing(_optimised(level, path, Path(folder)), sources))

    def switches(self, graph: Graph) -> Mapping[str, Sequence[str]]:
        level = self.level
        with _on_disk(graph) as (_, path):
            try:
                names = isolated(lambda: _firing(level, path), _MOST_SECONDS)
            except CrashError:
                names = _all_transformers(level)
        optimizers = [own for name in names for own in [name, *_RULES.get(name, "").split()]]
        layers = {"optimizer": optimizers, "level": self.levels, "session": list(FEATURES)}
        return {layer: parts for layer, parts in layers.items() if parts}

    def spell_switch(self, switched_off: Collection[str]) -> str:
        return Setup(self.level, switched_off).as_python()
