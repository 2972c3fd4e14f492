"""Files of StableHLO: text, bytecode and portable artifacts."""

from __future__ import annotations

import dataclasses
import importlib
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..arrays import expose
from ..builder.data import InlineOrSideFile, write_atomically
from ..builder.terms import Source
from ..target import Format, Graph, InputError, Node, UnavailableError
from . import editing, export, module, originals
from .read.function import Reader
from .types import TensorType, dense_array, dense_attribute, is_integer, tensor_type

_VALUE = "tgdb.value"  # the attribute of an argument that holds its data


def _import(function: module.Function, path: Path) -> None:
    def data_for(place: int, kind: TensorType) -> Any:
        if kept := function.argument_attributes[place].get(_VALUE):
            return dense_array(kept)
        if kind.element == "i1" or is_integer(kind.element):
            return Source("randint", [0, 2], {"seed": place + 1})
        return Source("randn", [], {"seed": place + 1})

    reader = Reader(InlineOrSideFile(expose))
    reader.builder.target = "xla"
    reader.read(function, data_for)
    reader.builder.write(path)


def readable(function: module.Function) -> str:
    """In each op's own syntax, without locations."""
    return str(module.checked(module.module_text(function)))


class StableHloFiles(Format):
    language = originals.LANGUAGE
    basic_ops = export.BASIC_OPS

    def takes(self, node: Node) -> bool:
        return False

    def import_graphs(self, request: dict[str, Any]) -> dict[str, Any]:
        """Each function that nothing calls is a graph, unless one is `main`."""
        path, reply = Path(request["path"]), dict[str, Any](graphs=[], left_out=[], notes=[])
        if request["settings"]:
            raise InputError(f"{path} has no sizes for --set to change")
        if path.suffix == ".py" and not request["text"]:
            return dict(importlib.import_module("tgdb.jax.scripts").import_script(request))
        try:
            source = request.get("text") or path.read_bytes()
            functions = module.functions_in(module.generic_text(module.checked(source)))
        except InputError as error:
            raise InputError(f"cannot import {path}: {error}") from error
        for place, name in enumerate(module.entry_points(functions)):
            destination = Path(request["folder"], f"{place}.tg")
            try:
                _import(module.flattened(functions, name), destination)
                reply["graphs"].append({"path": str(destination), "label": name})
            except UnavailableError as error:
                reply["left_out"].append({"what": name, "why": str(error)})
        if not reply["graphs"] and reply["left_out"]:
            raise UnavailableError(f"cannot import {path}: {reply['left_out'][0]['why']}")
        if not reply["graphs"]:
            raise InputError(f"{path} has no function")
        return reply

    def reimport(self, graph: Graph, edit: Mapping[str, Any], lent: Sequence[Any]) -> str:
        return editing.reimport(graph, edit, lent)

    def write(self, graph: Graph, path: Path) -> Path | None:
        function = export.function_of(graph)
        given = zip(function.body.arguments, originals.arguments_of(graph))
        kept = [{_VALUE: dense_attribute(data, tensor_type(x.type).element)} for x, data in given]
        function = dataclasses.replace(function, argument_attributes=kept)
        if path.suffix != ".mlirbc":
            write_atomically(path, [readable(function).encode()])
            return None
        stream = io.BytesIO()
        module.checked(module.module_text(function)).operation.write_bytecode(stream)
        write_atomically(path, [stream.getvalue()])
        return None
