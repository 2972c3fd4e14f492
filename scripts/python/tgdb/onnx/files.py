""".onnx files."""

from collections.abc import Mapping
from pathlib import Path

from ..target import Format, Graph, InputError, Node, UnavailableError
from . import storage
from .export.model import can_translate, model_of
from .export.pointwise import FUNCTIONS
from .read.model import import_model


class OnnxFiles(Format):
    def takes(self, node: Node) -> bool:
        """As ONNX Runtime does, so that a file holds what ran, but with all functions."""
        return super().takes(node) and can_translate(node, needs_kernels=node.op not in FUNCTIONS)

    def read(self, path: Path, settings: Mapping[str, str], destination: Path) -> list[str]:
        try:
            return import_model(storage.load(path), path.parent, settings, destination)
        except (InputError, UnavailableError) as error:
            raise type(error)(f"cannot import {path}: {error}") from error

    def write(self, graph: Graph, path: Path) -> Path | None:
        return storage.save(model_of(graph), path)
