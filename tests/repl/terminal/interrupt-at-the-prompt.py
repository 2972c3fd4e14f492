# RUN: PYTHONPATH=%S/inputs $PYTHON %s
from terminal import Terminal

terminal = Terminal()
terminal.type("half a line")
terminal.expect("half a line")
terminal.interrupt_reading()
terminal.expect_prompt()
assert "42" in terminal.enter("lua 6 * 7")
terminal.leave()
