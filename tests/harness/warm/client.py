"""client.py SOCKET PYTHON ARGUMENT...: has the server run what `PYTHON ARGUMENT...` would.

This process stands for the server's child: it passes on its signals, and ends as that one does.
"""

import contextlib
import json
import os
import resource
import signal
import socket
import sys
from pathlib import Path

address, python, *arguments = sys.argv[1:]
NOT_PASSED_ON = {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}


def inherited_descriptors():
    for path in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            if os.get_inheritable(int(path.name)):
                yield int(path.name)


def pass_on(number, _frame):
    with contextlib.suppress(ProcessLookupError):
        os.kill(worker, number)


descriptors = list(inherited_descriptors())
# os.environ may have a locale that this Python added.
entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
environment = dict(entry.split("=", 1) for entry in entries if entry)
request = {
    "arguments": arguments,
    "environment": environment,
    "descriptors": descriptors,
    "pid": os.getpid(),
    "folder": str(Path.cwd()),
    "umask": os.umask(0),
}
os.umask(request["umask"])
connection = socket.socket(socket.AF_UNIX)
connection.connect(address)
socket.send_fds(connection, [b"."], descriptors)
connection.sendall(json.dumps(request).encode() + b"\n")
replies = connection.makefile()
reply = replies.readline()
if reply == "cold\n":
    os.execvpe(python, [python, *arguments], environment)

worker = int(reply)
for number in signal.valid_signals() - NOT_PASSED_ON:
    signal.signal(number, pass_on)
for descriptor in descriptors:
    os.close(descriptor)
status = int(replies.readline())
if status < 0:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
os._exit(status)
