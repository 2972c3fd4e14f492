"""Running a user's script, unchanged, with torch.compile and the dumps' run_repro replaced."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import importlib
import os
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import torch._dynamo

from ...errors import InputError, UnavailableError, headline, last_frames
from ...live.no_gpu import on_cpu
from ...nvfuser import stand_in
from ...nvfuser.translate import FusionGraph
from .. import settings
from .capture import Capture, Recorder
from .dumps import capture_dump

BackendMaker = Callable[[Mapping[str, Any]], Callable[..., Any]]

# The globals of each script's last run. A torch.library.Library takes its ops with it when it dies.
_last_runs: dict[Path, dict[str, Any]] = {}


def _take_over_from_last_run(path: Path, namespace: dict[str, Any]) -> None:
    """Frees the names of the ops that the script defined then, and keeps those it defines now."""
    for value in _last_runs.get(path, {}).values():
        if isinstance(value, torch.library.Library) and hasattr(value, "_destroy"):
            value._destroy()
    _last_runs[path] = namespace


def _exiting_gently() -> contextlib.AbstractContextManager[Any]:
    """os._exit ends the script, and not the worker that runs it."""
    real, worker = os._exit, os.getpid()

    def leave(status: int) -> None:
        if os.getpid() != worker:
            real(status)
        raise SystemExit(status)

    return mock.patch.object(os, "_exit", leave)


@dataclasses.dataclass
class Script:
    path: Path
    arguments: Sequence[str]
    notes: list[str] = dataclasses.field(default_factory=list)
    # What of it never ran or cannot be imported, each with the reason.
    left_out: dict[str, str] = dataclasses.field(default_factory=dict)
    namespace: dict[str, Any] = dataclasses.field(default_factory=dict)

    def _compiled(self) -> tuple[types.CodeType, list[str]]:
        try:
            tree = ast.parse(self.path.read_bytes(), str(self.path))
        except (SyntaxError, ValueError, OSError) as error:
            raise InputError(f"cannot read {self.path} as Python: {headline(error)}") from error
        arguments = list(self.arguments)
        if not torch.cuda.is_available() and on_cpu(tree, arguments):
            self.notes.append("the script says cuda, but there is no GPU here: it ran on the CPU")
        return compile(tree, str(self.path), "exec", dont_inherit=True), arguments

    def run(self, name: str = "__main__") -> BaseException | None:
        """Returns what made it fail, if anything did."""
        code, arguments = self._compiled()
        module = types.ModuleType(name)
        module.__file__, self.namespace = str(self.path), module.__dict__
        self.namespace.update(stand_in.missing_imports(self.path))
        _take_over_from_last_run(self.path.resolve(), self.namespace)
        torch.manual_seed(0)
        previous, sys.modules[name] = sys.modules.get(name, module), module
        with (
            mock.patch.object(sys, "argv", [str(self.path), *arguments]),
            mock.patch.object(sys, "path", [str(self.path.resolve().parent), *sys.path]),
            _exiting_gently(),
        ):
            try:
                exec(code, module.__dict__)
            except SystemExit as error:
                return error if error.code else None
            except Exception as error:
                return error
            finally:
                sys.modules[name] = previous
        return None


@contextlib.contextmanager
def leaving_no_trace() -> Iterator[None]:
    """The worker goes on to run graphs, which must depend on nothing but their own options."""
    folder, dtype = Path.cwd(), torch.get_default_dtype()
    torch.compiler.reset()
    try:
        with (
            settings.restored(),
            mock.patch.dict(os.environ),
            torch.enable_grad(),
            warnings.catch_warnings(),
        ):
            yield
    finally:
        os.chdir(folder)
        torch.set_default_dtype(dtype)
        torch.set_default_device(None)
        torch.compiler.reset()


def _is_for_eager(caller: types.FrameType, keywords: Mapping[str, Any]) -> bool:
    """PyTorch runs torch.cond and its kin eagerly by compiling them, with a backend of its own."""
    is_pytorch = str(caller.f_globals.get("__name__")).split(".")[0] == "torch"
    return is_pytorch and keywords.get("backend", "inductor") != "inductor"


@contextlib.contextmanager
def compiling_with(make_backend: BackendMaker) -> Iterator[None]:
    """Dynamo still runs, with the script's arguments, but hands its graphs to another backend."""
    real, real_optimize = torch.compile, torch._dynamo.optimize
    backends: dict[str, Callable[..., Any]] = {}

    def compile_instead(model: Any = None, **keywords: Any) -> Any:
        if _is_for_eager(sys._getframe(1), keywords):
            return real(model, **keywords)
        if model is None:  # as a decorator
            return lambda function: compile_instead(function, **keywords)
        key = repr(sorted(keywords.items()))  # another backend object would mean another compile
        backend = backends.setdefault(key, make_backend(keywords))
        kept = {name: value for name, value in keywords.items() if name not in ("mode", "options")}
        return real(model, **(kept | {"backend": backend}))

    def optimize_instead(backend: Any = "inductor", **keywords: Any) -> Any:
        chosen = {"dynamic": keywords.get("dynamic"), "backend": backend}
        if not _is_for_eager(sys._getframe(1), chosen):  # torch.compile comes through here too
            backend = make_backend(chosen)
        return real_optimize(backend, **keywords)

    with (
        mock.patch.object(torch, "compile", compile_instead),
        mock.patch.object(torch._dynamo, "optimize", optimize_instead),
    ):
        yield


def _catching_compile_fx(
    script: Script, recorder: Recorder
) -> contextlib.AbstractContextManager[Any]:
    """For a script that hands Inductor an FX graph itself. Others are spared a slow import."""

    def compile_fx(module: Any, inputs: Any, *rest: Any, **keywords: Any) -> Any:
        return recorder.backend_for({"options": keywords.get("config_patches")})(module, inputs)

    with contextlib.suppress(OSError, ImportError):
        if re.search(rb"\bcompile_fx\(|inductor\.compile\(", script.path.read_bytes()):
            inductor = importlib.import_module("torch._inductor.compile_fx")
            return mock.patch.object(inductor, "compile_fx", compile_fx)
    return contextlib.nullcontext()


@contextlib.contextmanager
def _catching_dumps(script: Script, recorder: Recorder) -> Iterator[None]:
    def run_repro(module: Any, load_args: Any, **keywords: Any) -> None:
        recorder.add(capture_dump(script.path, module, load_args, keywords))

    with contextlib.ExitStack() as stack:
        for name in ("after_aot", "after_dynamo"):
            with contextlib.suppress(ImportError, AttributeError):
                module = importlib.import_module(f"torch._dynamo.repro.{name}")
                stack.enter_context(mock.patch.object(module, "run_repro", run_repro))
        yield


def describe_failure(error: BaseException) -> str:
    return (
        f"exits with {error.code!r}"
        if isinstance(error, SystemExit)
        else f"raises {headline(error)}"
    )


def capture_script(script: Script) -> list[Capture | FusionGraph]:
    """Call it inside leaving_no_trace."""
    recorder = Recorder()
    with (
        compiling_with(recorder.backend_for),
        _catching_dumps(script, recorder),
        _catching_compile_fx(script, recorder),
        stand_in.standing_in() as fusions,
    ):
        failure = script.run()
        if not failure and not recorder.captures:
            script.notes += stand_in.finish(fusions, script.namespace)
    captures: list[Capture | FusionGraph] = [*recorder.captures, *fusions.graphs]
    if isinstance(failure, (InputError, UnavailableError)):
        raise failure
    if failure and not captures and "FusionDefinition" in script.namespace:
        raise InputError(
            f"{script.path} {describe_failure(failure)}\n{last_frames(failure)}"
            "That happened before any fusion was executed."
        )
    if failure and not captures:
        raise InputError(
            f"{script.path} {describe_failure(failure)}\n{last_frames(failure)}"
            "That happened before any compiled function had run. Make the script work under "
            "`python` with TORCHDYNAMO_DISABLE=1 first; its arguments go after `--`."
        )
    if not captures:
        raise InputError(
            f"{script.path} never compiles anything. It must pass a function or a module to "
            "torch.compile, and then call that with tensors; its arguments go after `--`. "
            "Note that module.compile() can skip a class of torch.nn itself, such as Sequential, "
            "where torch.compile(module) does not."
        )
    if failure:
        script.left_out["the rest of the script"] = f"it {describe_failure(failure)}"
    return captures
