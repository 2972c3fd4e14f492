"""The user's files that this process has read, which tgdb must then not overwrite."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

_NOT_THE_USERS = ("/proc/", "/sys/", "/dev/", "/etc/", os.path.dirname(os.__file__) + "/")
_opened: set[str] = set()
_watchers: list[None] = []


def _note_opening(event: str, arguments: tuple[Any, ...]) -> None:
    if _watchers and event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and flags & os.O_ACCMODE == os.O_RDONLY:
            _opened.add(os.path.abspath(os.fsdecode(path)))


sys.addaudithook(_note_opening)


@contextlib.contextmanager
def watching() -> Iterator[None]:
    _watchers.append(None)
    try:
        yield
    finally:
        _watchers.pop()


def so_far() -> list[str]:
    """With the sources of modules, of which Python may have read only the bytecode."""
    files = [object.__getattribute__(module, "__dict__").get("__file__")
             for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    return sorted(
        path
        for path in _opened | {file for file in files if isinstance(file, str)}
        if not path.startswith(_NOT_THE_USERS)
        and "-packages/" not in path
        and "/__pycache__/" not in path
    )
