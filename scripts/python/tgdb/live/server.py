"""The tgdb program that judges for a process which no tgdb has started."""

from __future__ import annotations

import functools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from .. import __version__
from ..errors import UnavailableError

_running: list[subprocess.Popen[bytes]] = []  # each ends when its last connection does


def packaged_program() -> Path:
    return Path(__file__).parents[1] / "bin/tgdb"


def environment() -> dict[str, str]:
    """The program uses the Python that has this package, unless the user names another."""
    return {"TGDB_PYTHON": sys.executable} | os.environ


@functools.cache
def folder() -> Path:
    """Starts one, in a session of its own so that Ctrl-C does not reach it."""
    program = shutil.which(packaged_program()) or shutil.which("tgdb")
    if not program:
        raise UnavailableError("this copy of the package lacks the program, and no tgdb is on PATH")
    process = subprocess.Popen(
        [program, "--serve"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=environment() | {"TGDB_PYTHON": sys.executable},
        start_new_session=True,
    )
    _running.append(process)
    assert process.stdout
    with process.stdout as lines:
        version, path = (os.fsdecode(lines.readline().rstrip(b"\n")) for _ in range(2))
    if version != __version__ or not path:
        process.terminate()
        raise UnavailableError(f"{program} does not answer as tgdb {__version__} would")
    return Path(path)


def become_program() -> None:
    """The `tgdb` command of a wheel."""
    terminals = packaged_program().parents[1] / "terminfo"
    os.environ["TERMINFO_DIRS"] = f"{os.environ.get('TERMINFO_DIRS', '')}:{terminals}"
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    os.execve(packaged_program(), sys.argv, environment())
