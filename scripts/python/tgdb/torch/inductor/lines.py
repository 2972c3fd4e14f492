"""Which of Inductor's nodes each line of a kernel computes.

A lowering gives a function that makes the node's ops. While that runs, the node is current, and
each op that is traced into a loop body remembers it. The lines that such an op later writes are
noted, and found again in the kernel's source. No generated text is changed.
"""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .code import with_mark
from .hooks import find, patched

_OWNER = "tgdb_owner"


class _Owned:
    """In the place of a lowering's function."""

    def __init__(self, lines: LineOwners, owner: int, function: Callable[..., Any]) -> None:
        self.lines, self.owner, self.function = lines, owner, function

    def __call__(self, *index: Any) -> Any:
        with self.lines.owned_by(self.owner):
            return self.function(*index)


class LineOwners:
    def __init__(self, owner_of: Callable[[Any], int | None]) -> None:
        self.owner_of = owner_of
        self.current: int | None = None
        self.loop: Any = None  # the scheduler's node whose code is being written
        self.written: dict[Any, dict[str, int]] = collections.defaultdict(dict)  # by that

    @contextlib.contextmanager
    def owned_by(self, owner: int | None) -> Iterator[None]:
        before, self.current = self.current, owner
        try:
            yield
        finally:
            self.current = before

    def _lower(self, original: Any, lowering: Any, node: Any) -> Any:
        with self.owned_by(self.owner_of(node)):
            return original(lowering, node)

    def _create_loops(self, original: Any, loops: Any, *args: Any, **keywords: Any) -> None:
        original(loops, *args, **keywords)
        is_new = type(loops).__name__ == "Scatter" or not isinstance(loops.inner_fn, _Owned)
        if self.current is not None and is_new:
            object.__setattr__(loops, "inner_fn", _Owned(self, self.current, loops.inner_fn))

    def _trace_op(self, original: Any, *args: Any, **keywords: Any) -> Any:
        node = original(*args, **keywords)
        node.meta[_OWNER] = self.current
        return node

    def _run_op(self, original: Any, interpreter: Any, node: Any) -> Any:
        """The store of a loop belongs to the node that the loop is for."""
        owner = node.meta.get(_OWNER)
        with self.owned_by(self.current if owner is None else owner):
            return original(interpreter, node)

    def _write_loop(self, original: Any, loop: Any, *args: Any) -> Any:
        data, self.loop = getattr(loop.node, "data", None), loop
        try:
            with self.owned_by(getattr(getattr(data, "inner_fn", None), "owner", None)):
                return original(loop, *args)
        finally:
            self.loop = None

    def _write_line(self, original: Any, buffer: Any, line: Any) -> Any:
        text = getattr(line, "line", line)
        if self.loop is not None and self.current is not None and isinstance(text, str):
            self.written[self.loop].setdefault(text.strip(), self.current)
        return original(buffer, line)

    def hook(self, stack: contextlib.ExitStack) -> None:
        patch = functools.partial(patched, stack)
        patch("torch._inductor.graph:GraphLowering", "run_node", self._lower)
        for kind in ("Pointwise", "Scatter", "Reduction", "MultiOutputReduction", "Scan", "Sort"):
            if "__init__" in vars(find(f"torch._inductor.ir:{kind}") or object):
                patch(f"torch._inductor.ir:{kind}", "__init__", self._create_loops)
        patch("torch._inductor.loop_body:LightTracer", "create_node", self._trace_op)
        patch("torch._inductor.loop_body:InterpreterShim", "run_node", self._run_op)
        patch("torch._inductor.scheduler:SchedulerNode", "codegen", self._write_loop)
        patch("torch._inductor.utils:IndentedBuffer", "writeline", self._write_line)

    def marked(
        self, source: str, loops: Sequence[Any], names: Sequence[str], is_cpp: bool
    ) -> tuple[str, set[int]]:
        """Also gives the owners. Two loops may have written the same line; it then belongs to the
        loop of the next line that only one has written."""
        writers = collections.defaultdict(list)
        for loop in loops:
            for text in self.written[loop]:
                writers[text].append(loop)
        lines, owners, nearest = source.split("\n"), set(), None
        for number in reversed(range(len(lines))):
            text = lines[number].strip()
            if text in writers and (text.endswith(";") or not is_cpp) and "#" not in text:
                nearest = nearest if nearest in writers[text] else writers[text][-1]
                owners.add(owner := self.written[nearest][text])
                lines[number] = with_mark(lines[number], names[owner], is_cpp)
        return "\n".join(lines), owners
