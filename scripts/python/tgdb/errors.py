"""Failures that have a message for the user."""

import re
import traceback


class InputError(Exception):
    """The user's file or option is wrong."""


class UnavailableError(Exception):
    """Valid, but this machine or this PyTorch cannot do it."""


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
