"""`tgdb check` in the shell: reads KernelBench's files, and outlives the kernel's crashes."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch.utils import _pytree as pytree

from ...errors import InputError, UnavailableError, headline
from ...live.link import Header, link
from . import journal, run
from .subject import Pair, Subject, subject_of
from .trial import Kind, Outcome


def _load(path: str, name: str) -> dict[str, Any]:
    """As a module, since Triton reads a kernel's source from its file."""
    sys.path.insert(0, str(Path(path).resolve().parent))
    loader = importlib.machinery.SourceFileLoader(name, str(Path(path).resolve()))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except Exception as error:
        traceback.print_exception(error)
        raise InputError(f"{path} raises {headline(error)}") from error
    return vars(module)


def _defined(names: dict[str, Any], path: str, *wanted: str) -> str:
    if found := next((name for name in wanted if name in names), None):
        return found
    raise InputError(f"{path} defines no {' and no '.join(wanted)}")


def _seeded(what: str, make: Callable[[], Any], device: str) -> Any:
    """As in KernelBench, two modules get the same parameters from the same seed."""
    torch.manual_seed(0)
    try:
        made = make()
    except Exception as error:
        raise InputError(f"{what} raises {headline(error)}") from error

    def moved(x: torch.Tensor) -> torch.Tensor:
        return x.detach().to(device).requires_grad_(x.requires_grad)

    is_module = isinstance(made, torch.nn.Module)
    return made.to(device) if is_module else pytree.tree_map_only(torch.Tensor, moved, made)


def _subject(paths: Sequence[str], device: str) -> Subject:
    first = _load(paths[0], "tgdb_reference")
    last = _load(paths[1], "tgdb_kernel") if len(paths) > 1 else first
    sides = {
        "kernel": (paths[-1], last, _defined(last, paths[-1], "ModelNew", "kernel")),
        "reference": (paths[0], first, _defined(first, paths[0], "Model", "reference")),
    }
    get_inputs = first[_defined(first, paths[0], "get_inputs")]
    settings = _seeded("get_init_inputs", first.get("get_init_inputs", list), device) or []

    def make(*own: Any) -> Pair:
        made = (
            _seeded(name, functools.partial(names[name], *own), device)
            if name.startswith("Model")
            else names[name]
            for _, names, name in sides.values()
        )
        return Pair(*made)

    def setup(role: str, own: Sequence[Any]) -> list[str]:
        path, _, name = sides[role]
        lines = [f"{role} = runpy.run_path({path!r})[{name!r}]"]
        making = ["torch.manual_seed(0)", f"{role} = {role}(*{own!r}).to({device!r})"]
        return lines + making * name.startswith("Model")

    return subject_of(make, settings, _seeded("get_inputs", get_inputs, device), setup)


def _answer(request: Header, path: Path) -> Header:
    device = request["device"] or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        if device == "cuda" and not torch.cuda.is_available():
            raise UnavailableError("PyTorch finds no GPU here")
        subject = _subject(request["files"], device)
        result = run.check(subject, request["assume"], path, request["timeout"], request["runs"])
    except (InputError, UnavailableError) as error:
        return {"error": str(error), "is_of_input": isinstance(error, InputError)}
    return {"json": result.json, "text": result.text}


def _work(request: Header, path: Path) -> NoReturn:
    status = 0
    try:
        link().tell({"event": "result"} | _answer(request, path))
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)


def _cause(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return "timeout" if -status == signal.SIGALRM else signal.Signals(-status).name


def supervise(request: Header) -> None:
    """This process never starts CUDA or threads, so it can fork again after each crash."""
    path = Path(tempfile.mkdtemp(dir=os.environ["TGDB_OBSERVER"]), "journal")
    while True:
        if not (worker := os.fork()):
            _work(request, path)
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        *_, (recipe, outcome) = [(None, Outcome(Kind.PASSED)), *journal.entries(path)]
        if recipe and not outcome and status != -signal.SIGKILL:
            journal.append(path, recipe, Outcome(Kind.CRASH, _cause(status)))
        elif status != os.EX_TEMPFAIL:
            sys.exit(f"the check ended with {_cause(status)}" if status else 0)
