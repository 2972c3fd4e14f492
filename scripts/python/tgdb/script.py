"""Running a user's script, unchanged, with torch.compile and the dumps' run_repro replaced."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import importlib
import os
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from . import settings
from .capture import Capture, Recorder
from .dumps import capture_dump
from .errors import InputError, UnavailableError, headline, last_frames
from .no_gpu import MoveToCpu, says_cuda

BackendMaker = Callable[[Mapping[str, Any]], Callable[..., Any]]


@dataclasses.dataclass
class Script:
    path: Path
    arguments: Sequence[str]
    notes: list[str] = dataclasses.field(default_factory=list)
    namespace: dict[str, Any] = dataclasses.field(default_factory=dict)

    def _compiled(self) -> tuple[types.CodeType, list[str]]:
        try:
            tree = ast.parse(self.path.read_bytes(), str(self.path))
        except (SyntaxError, ValueError, OSError) as error:
            raise InputError(f"cannot read {self.path} as Python: {headline(error)}") from error
        arguments = list(self.arguments)
        if not torch.cuda.is_available():
            mover = MoveToCpu()
            tree = mover.visit(tree)
            if mover.has_moved or any(map(says_cuda, arguments)):
                self.notes.append(
                    "the script says cuda, but there is no GPU here: it ran on the CPU"
                )
            arguments = ["cpu" if says_cuda(word) else word for word in arguments]
        return compile(tree, str(self.path), "exec", dont_inherit=True), arguments

    def run(self, name: str = "__main__") -> BaseException | None:
        """Returns what made it fail, if anything did."""
        code, arguments = self._compiled()
        module = types.ModuleType(name)
        module.__file__, self.namespace = str(self.path), module.__dict__
        torch.manual_seed(0)
        previous, sys.modules[name] = sys.modules.get(name, module), module
        with (
            mock.patch.object(sys, "argv", [str(self.path), *arguments]),
            mock.patch.object(sys, "path", [str(self.path.resolve().parent), *sys.path]),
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
    folder, dtype = os.getcwd(), torch.get_default_dtype()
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


@contextlib.contextmanager
def compiling_with(make_backend: BackendMaker) -> Iterator[None]:
    """Dynamo still runs, with the script's own arguments, but hands its graphs to another backend."""
    real = torch.compile
    backends: dict[str, Callable[..., Any]] = {}

    def compile_instead(model: Any = None, **keywords: Any) -> Any:
        key = repr(sorted(keywords.items()))  # another backend object would mean another compile
        backend = backends.setdefault(key, make_backend(keywords))
        kept = {name: value for name, value in keywords.items() if name not in ("mode", "options")}
        return real(model, **(kept | {"backend": backend}))

    with mock.patch.object(torch, "compile", compile_instead):
        yield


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


def capture_script(script: Script) -> tuple[list[Capture], bool]:
    """Also tells whether the script ran to its end. Call it inside leaving_no_trace."""
    recorder = Recorder()
    with compiling_with(recorder.backend_for), _catching_dumps(script, recorder):
        failure = script.run()
    if isinstance(failure, (InputError, UnavailableError)):
        raise failure
    if failure and not recorder.captures:
        raise InputError(
            f"{script.path} {describe_failure(failure)}\n{last_frames(failure)}"
            "That happened before any compiled function had run. Make the script work under "
            "`python` with TORCHDYNAMO_DISABLE=1 first; its arguments go after `--`."
        )
    if not recorder.captures:
        raise InputError(
            f"{script.path} never compiles anything. It must pass a function or a module to "
            "torch.compile, and then call that with tensors; its arguments go after `--`."
        )
    if failure:
        script.notes.append(
            f"the script {describe_failure(failure)}; its graphs until then are kept"
        )
    return recorder.captures, failure is None
