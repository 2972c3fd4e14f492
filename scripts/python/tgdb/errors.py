"""Failures that have a message for the user."""

import importlib.util
import re
import sys
import traceback
from collections.abc import Mapping


class InputError(Exception):
    """The user's file or option is wrong."""


class UnavailableError(Exception):
    """Valid, but this machine or this PyTorch cannot do it."""


class CrashError(Exception):
    """The target has failed, which is a finding. A slip of the bridge is never one.

    The cause is what stays the same in a smaller graph. The stage is the pass, and the node is the
    name of one in the source graph; both may be left out.
    """

    def __init__(self, cause: str, detail: str = "", stage: str = "", node: str = "") -> None:
        self.cause, self.detail, self.stage, self.node = cause, detail, stage, node


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False


def require(what: str, packages: Mapping[str, str]) -> None:
    """`packages` has the name on PyPI of each module."""
    if missing := [package for module, package in packages.items() if not _is_installed(module)]:
        raise UnavailableError(
            f"{sys.executable} has no {what}; install it with `pip install {' '.join(missing)}`, "
            "or name another Python in TGDB_PYTHON"
        )


def headline(error: BaseException) -> str:
    """The type and the first line of an exception."""
    lines = [line for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {lines[0].strip()}" if lines else type(error).__name__


def last_frames(error: BaseException, count: int = 4) -> str:
    """The innermost frames of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith("<tgdb")]
    return "".join(traceback.format_list(own[-count:]))


def native_frames(error: BaseException, count: int = 8) -> str:
    """The innermost of those that PyTorch adds to the message of an error from C++."""
    message = str(error).replace("\\n", "\n")  # Dynamo quotes the error that it met
    frames = re.findall(r"(?m)^#\d+ ([^(\n]*?)(?:\(.*)? from .*$", message)
    named = [
        name for name in frames if not re.match(r"\?|c10::(Error|detail|.*Error:)|std::", name)
    ]
    return (
        "Native stack:\n" + "".join(f"  {name[:160]}\n" for name in named[:count]) if named else ""
    )
