"""Checks kernels, judges compiled calls, and saves PyTorch programs as graphs for tgdb to debug.

The same package is carried inside the tgdb binary, where `worker` serves it.
"""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from .result import Result

__all__ = ["Result", "assert_correct", "backend", "check", "judging", "save"]
__version__ = "2.0.0"  # the program and every package take theirs from this line

_numbers = itertools.count(1)


def _has_jax_array(inputs: Any) -> bool:
    jax = sys.modules.get("jax")
    kinds = (jax.Array, sys.modules["numpy"].ndarray) if jax else ()
    return bool(jax) and any(isinstance(x, kinds) for x in sys.modules["jax"].tree.leaves(inputs))


def check(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Any,
    *,
    assume: Iterable[str | Callable[..., Any]] = (),
) -> Result:
    """Looks for inputs on which `kernel` differs from `reference` by more than rounding.

    `inputs` is a tuple of arguments, a dict of keywords, or one tensor, and is not changed.
    `assume` says what the kernel may rely on, as "contiguous" or "x.shape[-1] % 16 == 0".
    """
    if _has_jax_array(inputs):
        from .jax.check.run import check as check_in_jax

        return check_in_jax(kernel, reference, inputs, assume)
    from .torch.check import regression, run, subject

    def setup(role: str, _: Any) -> list[str]:
        return regression.import_lines(kernel if role == "kernel" else reference, role)

    pair = subject.Pair(kernel, reference)
    return run.check(subject.subject_of(lambda: pair, [], inputs, setup), assume)


def assert_correct(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Any,
    *,
    assume: Iterable[str | Callable[..., Any]] = (),
) -> Result:
    """As `check`, but raises AssertionError unless the kernel passes."""
    __tracebackhide__ = True  # from pytest
    result = check(kernel, reference, inputs, assume=assume)
    if not result:
        raise AssertionError(result)
    return result


def judging() -> contextlib.AbstractContextManager[None]:
    """Judges each compiled call in a `with` block, and raises AssertionError at the first wrong
    one. At its end it raises that too if anything was not checked."""
    from .live.judging import block

    return block()


def save(model: Callable[..., Any], inputs: Any, path: str | os.PathLike[str]) -> list[Path]:
    """Calls `model` on `inputs` (a tuple, a dict of keywords, or one tensor) and saves its graph.

    Graph breaks give several files: model.tg, model.2.tg and so on. Returns their paths.
    """
    import torch

    from .torch.read.capture import Recorder
    from .torch.read.writer import write_graph

    recorder = Recorder()
    compiled = torch.compile(model, backend=recorder.backend_for({}))
    # Each save of the same code counts as a recompile, and past the limit Dynamo captures nothing.
    with torch._dynamo.config.patch(recompile_limit=1 << 30, accumulated_recompile_limit=1 << 30):
        if isinstance(inputs, dict):
            compiled(**inputs)
        else:
            compiled(*(inputs if isinstance(inputs, (tuple, list)) else [inputs]))
    if not recorder.captures:
        raise ValueError("the model ran no tensor op that torch.compile could capture")
    first = Path(path)
    paths = [first.with_suffix(f".{n}.tg") for n in range(2, len(recorder.captures) + 1)]
    for capture, destination in zip(recorder.captures, [first, *paths]):
        write_graph(capture, destination)
    return [first, *paths]


def backend(module: Any, example_inputs: Sequence[Any], **keywords: Any) -> Callable[..., Any]:
    """For `torch.compile(model, backend="tgdb")`: runs the model eagerly, and saves each graph.

    They go to graph1.tg, graph2.tg and so on, in the folder `TGDB_DIR` (tgdb_graphs by default).
    """
    from .torch.read.capture import Capture, Recorder
    from .torch.read.writer import write_graph

    def write(capture: Capture) -> None:
        folder = Path(os.environ.get("TGDB_DIR", "tgdb_graphs"))
        folder.mkdir(parents=True, exist_ok=True)
        free = (folder / f"graph{number}.tg" for number in _numbers)
        path = next(candidate for candidate in free if not candidate.exists())
        write_graph(capture, path)
        print(f"tgdb: saved {path}", file=sys.stderr)

    compiled: Callable[..., Any] = Recorder(on_capture=write).backend_for(keywords)(
        module, example_inputs
    )
    return compiled
