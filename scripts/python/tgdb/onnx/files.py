""".onnx files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..arrays import expose
from ..builder.data import InlineOrSideFile
from ..target import Format, Graph, InputError, Node, UnavailableError
from . import editing, storage
from .export.model import can_translate, model_of
from .export.pointwise import FUNCTIONS
from .originals import LANGUAGE
from .read.model import spell_model


class OnnxFiles(Format):
    language = LANGUAGE
    takes_regions = True

    def takes(self, node: Node) -> bool:
        """As ONNX Runtime does, so that a file holds what ran, but with all functions."""
        return super().takes(node) and can_translate(node, needs_kernels=node.op not in FUNCTIONS)

    def read(self, path: Path, settings: Mapping[str, str], destination: Path) -> list[str]:
        try:
            proto = storage.load(path)
            model = storage.Model(proto, {}, storage.kept_inputs(proto, path.parent))
            builder, notes = spell_model(model, path.parent, settings, InlineOrSideFile(expose))
        except (InputError, UnavailableError) as error:
            raise type(error)(f"cannot import {path}: {error}") from error
        builder.write(destination)
        return notes

    def reimport(self, graph: Graph, edit: Mapping[str, Any], lent: Sequence[Any]) -> str:
        return editing.reimport(graph, edit, lent)

    def write(self, graph: Graph, path: Path) -> Path | None:
        return storage.save(model_of(graph), path)
