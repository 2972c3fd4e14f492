# While gdb holds a worker, or tgdb itself, for longer than the timeout, none fires.
# REQUIRES: gdb, !quick
# RUN: PYTHONPATH=%R/tests/repl/terminal/inputs $PYTHON %s %S %R/scripts/tgdb_gdb.py
import re
import subprocess
import sys
from pathlib import Path

from terminal import Terminal, wait_until

folder, extension = Path(sys.argv[1]), sys.argv[2]
terminal = Terminal(f"{folder}/../../inputs/small.tg", "--load", f"{folder}/inputs/waits.lua")
Path("go").touch()
assert "exact" in terminal.enter("diff cpu")
worker = re.search(r"cpu +pid (\d+)", terminal.enter("info workers"))[1]

for pid, wanted in ((worker, 'access("go"'), (terminal.pid, "child_wait")):
    Path("go").unlink()
    Path("waiting").unlink()
    terminal.type("diff cpu --timeout 4\n")
    wait_until(Path("waiting").exists)
    lines = [
        "backtrace -full",
        "frame function k0_sum_mul",
        "tgdb where",
        "shell sleep 4.2; touch go",
    ]
    command = ["gdb", "-q", "-batch", "-x", extension, "-p", str(pid), *(f"-ex={x}" for x in lines)]
    shown = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert wanted in shown, shown
    assert ("kernel: k0_sum_mul" in shown) == (pid == worker), shown
    terminal.expect("\n")
    assert "exact" in terminal.expect_prompt()
terminal.leave()
