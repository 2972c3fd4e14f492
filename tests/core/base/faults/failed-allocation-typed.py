# REQUIRES: !sanitized
# RUN: PYTHONPATH=%S/inputs $PYTHON %s
"""Whichever request is refused at a terminal, the history stays whole. By hand, give a stride."""

import os
import pty
import sys
from pathlib import Path

import sandbox as s

OLD = b"_HiStOrY_V2_\nold\n"
history = Path(os.environ["XDG_STATE_HOME"], "tgdb/history")
history.parent.mkdir(parents=True, exist_ok=True)


def attempt(number):
    history.write_bytes(OLD)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"quit\n")
    refusal = s.refusing(number, number) | {"TERM": "xterm"}
    ended = s.finish(s.start(stdin=terminal, stdout=terminal, variables=refusal))
    os.close(keyboard)
    os.close(terminal)
    assert history.read_bytes() in (OLD, OLD + b"quit\\012\n"), (number, history.read_bytes())
    assert ended.returncode == 0 or (ended.returncode == 3 and "memory" in ended.stderr), (
        number,
        ended,
    )
    return ended


assert attempt(0).returncode == 0 and history.read_bytes() != OLD
stride = int(sys.argv[1]) if sys.argv[1:] else 7
statuses = [attempt(n).returncode for n in range(1, s.requests_made() + 1, stride)]
assert 3 in statuses
print(f"{len(statuses)} runs")
