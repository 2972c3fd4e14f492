"""Imports a script: each function that it compiles is a graph, with its first inputs."""

from __future__ import annotations

import contextlib
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest import mock

from ..arrays import expose
from ..builder.data import InlineOrSideFile
from ..errors import InputError, UnavailableError, headline, last_frames
from ..stablehlo import module
from ..stablehlo.read.function import Reader
from . import hooks
from .observer import arguments_of, name_of, without_shortcut


def _first_calls(path: Path, arguments: list[str]) -> list[tuple[str, str, list[Any]]]:
    """The name, the generic text and the inputs of each."""
    modules, calls = dict[int, Any](), list[tuple[str, str, list[Any]]]()

    def compiled(original: Any, backend: Any, computation: Any, *args: Any, **keywords: Any) -> Any:
        own = name_of(computation), module.generic_text(computation)
        executable = original(backend, computation, *args, **keywords)
        modules[id(executable)] = own
        return executable

    def called(original: Any, caller: Any, *args: Any) -> Any:
        if own := modules.pop(id(caller.xla_executable), None):
            calls.append((own[0], own[1], arguments_of(caller, args)))
        return original(caller, *args)

    with contextlib.ExitStack() as stack:
        stack.enter_context(
            hooks.handled_by(compiled=compiled, called=called, without_shortcut=without_shortcut)
        )
        stack.enter_context(mock.patch.object(sys, "argv", [str(path), *arguments]))
        stack.enter_context(mock.patch.object(sys, "path", [str(path.resolve().parent), *sys.path]))
        stack.enter_context(contextlib.suppress(SystemExit))
        runpy.run_path(str(path), run_name="__main__")
    return calls


def import_script(request: dict[str, Any]) -> dict[str, Any]:
    """JAX also compiles each op outside a jitted function. Those count only if there is none."""
    path, reply = Path(request["path"]), dict[str, Any](graphs=[], left_out=[], notes=[])
    try:
        calls = _first_calls(path, request["arguments"])
    except Exception as error:
        raise InputError(f"{path} raises {headline(error)}\n{last_frames(error)}") from error
    if not calls:
        raise InputError(f"{path} never compiles anything")
    own = [call for call in calls if f'"{call[0]}"("' in call[1] or f'.{call[0]}"("' in call[1]]
    for place, (name, generic, inputs) in enumerate(own or calls):
        reader, destination = (
            Reader(InlineOrSideFile(expose)),
            Path(request["folder"], f"{place}.tg"),
        )
        reader.builder.target = "xla"
        try:
            reader.read_call(module.flattened(module.functions_in(generic), "@main"), inputs)
            reader.builder.write(destination)
            reply["graphs"].append({"path": str(destination), "label": name})
        except UnavailableError as error:
            reply["left_out"].append({"what": name, "why": str(error)})
    if own and len(own) < len(calls):
        reply["left_out"].append(
            {
                "what": "the ops outside its own jitted functions",
                "why": "only a running program has them judged",
            }
        )
    return reply
