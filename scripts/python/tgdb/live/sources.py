"""Which code is the user's own, and what the user calls it."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

from ..errors import TGDB_FILES

_STANDARD = sysconfig.get_path("stdlib") + os.sep


@functools.cache
def is_users_file(path: str) -> bool:
    """The others are Python's own, an installed package's, tgdb's, or generated."""
    if path.startswith("<"):
        return path in ("<string>", "<stdin>")
    is_installed = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return not (is_installed or path.startswith((_STANDARD, TGDB_FILES)))


def is_users_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_users_file(file) if file else kind.__module__ == "__main__"


def spelt(file: str, line: int | str) -> str:
    return f"{file.removeprefix(str(Path.cwd()) + os.sep)}:{line}"


def definition_of(function: Any) -> str | None:
    """Where the user wrote it, below any decorators; None for a library's function."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    is_own = code and is_users_file(code.co_filename)
    return spelt(code.co_filename, code.co_firstlineno) if code and is_own else None


def calling_line() -> str | None:
    """The innermost line of the user's that is running."""
    frame = inspect.currentframe()
    while frame and not is_users_file(frame.f_code.co_filename):
        frame = frame.f_back
    return spelt(frame.f_code.co_filename, frame.f_lineno) if frame else None


def of_process() -> dict[str, Any]:
    """The file that Python was started on, if it is the user's, and its arguments."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    is_own = file and is_users_file(file)
    words = [os.fsencode(word).decode(errors="replace") for word in [file or "", *sys.argv[1:]]]
    return {"file": words[0] if is_own else None, "arguments": words[1:]}
