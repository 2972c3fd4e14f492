"""Failures that have a message for the user."""

import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Mapping

# How the names of tgdb's own files start. The worker's modules come from no file.
TGDB_FILES = __file__.removesuffix("errors.py") if "__file__" in globals() else "<tgdb"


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


_SHORTAGE = re.compile(
    r"No space left on device|Disk quota exceeded|File too large|Too many open files"
    r"|MemoryError|[Cc]an(?:no|')t allocate memory|out of memory|std::bad_alloc"
    r"|Killed signal terminated program|BrokenProcessPool|can't start new thread|^SIGKILL"
)


def _is_shortage(line: str) -> bool:
    """A request for more memory than the machine has may well be a compiler's mistake."""
    machine_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    asked = [int(number) for number in re.findall(r"allocate (\d+) bytes", line)]
    return bool(_SHORTAGE.search(line)) and max(asked, default=0) <= machine_bytes


def shortage_behind(error: BaseException) -> str:
    """The line that blames the machine, if there is one in the error or in its causes."""
    said = f"{error.cause}\n{error.detail}" if isinstance(error, CrashError) else ""
    said += "".join(traceback.format_exception_only(type(error), error))
    lines = (line for line in said.splitlines() if not line.startswith("    "))
    found = next((line.strip() for line in lines if _is_shortage(line)), "")
    return found or (shortage_behind(error.__cause__) if error.__cause__ else "")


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


_COMPILER_ERROR = re.compile(r"\berror:|undefined reference")
_ADVICE = re.compile(r"Set TORCH|You can suppress|For more information|Please (file|report)")
_NATIVE_PART = re.compile(r"Exception raised from|C\+\+ CapturedTraceback")


def explanation(error: BaseException, most_lines: int = 16) -> str:
    """What helps of an exception's message, after its first line."""
    message = _NATIVE_PART.split(str(error))[0]
    lines = [line.rstrip() for line in message.splitlines() if line.strip()][1:]
    if errors := [place for place, line in enumerate(lines) if _COMPILER_ERROR.search(line)]:
        # Its command and warnings are long. An error is followed by the code and a caret.
        lines = [
            line for place, line in enumerate(lines) if {place, place - 1, place - 2} & {*errors}
        ]
    lines = [line for line in lines if not _ADVICE.match(line.lstrip())]
    if len(lines) > most_lines:  # an argument's inner lines say the least
        lines = [line for line in lines if not line.startswith("    ")] or lines
    more = ["..."] * (len(lines) > most_lines)
    return "".join(f"{line[:200]}\n" for line in lines[:most_lines] + more)


def last_frames(error: BaseException, count: int = 4) -> str:
    """The innermost frames of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(TGDB_FILES)]
    return "".join(traceback.format_list(own[-count:]))


def native_frames(error: BaseException, count: int = 8) -> str:
    """The innermost of those that PyTorch adds to the message of an error from C++."""
    message = str(error).replace("\\n", "\n")  # Dynamo quotes the error that it met
    frames = re.findall(r"(?m)^#\d+ ([^(\n]*?)(?:\(.*)? from .*$", message)
    unhelpful = re.compile(r"\?|c10::(Error|detail|.*Error:)|std::|_?Py")
    # A stripped library has few names, but the message always says where the error was raised.
    named = re.findall(r"Exception raised from (\S+ at \S+)", message)[:1]
    named += [name for name in frames if not unhelpful.match(name)]
    return (
        "Native stack:\n" + "".join(f"  {name[:160]}\n" for name in named[:count]) if named else ""
    )
