"""The user's files that this process has read, which tgdb must then not overwrite."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_NOT_THE_USERS = ("/proc/", "/sys/", "/dev/", "/etc/", f"{Path(os.__file__).parent}/")
_opened: set[str] = set()
_is_watching = threading.Event()


def _note_opening(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _is_watching.is_set():
        path, _, flags = arguments
        if not isinstance(path, int) and flags & os.O_ACCMODE == os.O_RDONLY:
            _opened.add(str(Path(os.fsdecode(path)).absolute()))


sys.addaudithook(_note_opening)


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """For one job. A later command may well replace a file that an earlier one has read."""
    _opened.clear()
    _is_watching.set()
    try:
        yield
    finally:
        _is_watching.clear()


def so_far() -> list[str]:
    """With the sources of modules, of which Python may have read only the bytecode."""
    files = [
        object.__getattribute__(module, "__dict__").get("__file__")
        for module in list(sys.modules.values())
        if isinstance(module, type(sys))
    ]
    return sorted(
        path
        for path in _opened | {file for file in files if isinstance(file, str)}
        if not path.startswith(_NOT_THE_USERS)
        and "-packages/" not in path
        and "/__pycache__/" not in path
    )
