# RUN: PYTHONPATH=%S/inputs $PYTHON %s
from terminal import CTRL_C, Terminal

terminal = Terminal()
terminal.type("lua print(6 * 7) while true do end\n")
terminal.expect("42")
terminal.type(CTRL_C)
assert "nterrupted" in terminal.expect_prompt()
assert "56" in terminal.enter("lua 7 * 8")
terminal.leave()
