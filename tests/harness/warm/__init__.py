"""A stand-in for TGDB_PYTHON that forks a process in which PyTorch is imported already."""

import fcntl
import json
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def warm_python(scratch, environment, owner):
    """Gives the stand-in's path. The first call starts its server, which ends with `owner`."""
    program, address, python = scratch / "warm-python", scratch / "warm", environment["TGDB_PYTHON"]
    with (scratch / "warm.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            start_server([python, HERE / "server.py", address, str(owner)], environment, scratch)
            client = [sys.executable, "-IS", str(HERE / "client.py"), str(address), python]
            program.write_text(f'#!/bin/sh\nexec {shlex.join(client)} "$@"\n')
            program.chmod(0o755)
    return str(program)


def start_server(command, environment, scratch):
    log = scratch / "warm.log"
    with log.open("w") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        server = subprocess.Popen(command, env=environment, start_new_session=True, **pipes)
    with server.stdin:
        server.stdin.write(json.dumps(environment).encode())
    assert b"ready\n" in server.stdout, f"PyTorch cannot be imported:\n{log.read_text()}"
