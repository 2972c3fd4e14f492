# RUN: PYTHONPATH=%S/inputs $PYTHON %s %R/tests/inputs/small.tg %S/inputs/announce-and-hang.lua
import sys
from pathlib import Path

from terminal import CTRL_C, Terminal, wait_until

terminal = Terminal(sys.argv[1], "--load", sys.argv[2], "--timeout", "1000")
terminal.type("run cpu\n")
wait_until(Path("running").exists)
terminal.type(CTRL_C)
assert "nterrupted" in terminal.expect_prompt()
terminal.enter("disable announce-and-hang")
assert "[1.5, 6.0, 10.5, 15.0]" in terminal.enter("run cpu")
terminal.leave()
