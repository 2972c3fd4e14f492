# RUN: PYTHONPATH=%S/inputs $PYTHON %s
from terminal import UP, Terminal

terminal = Terminal()
assert "42" in terminal.enter("lua 6 * 7")
assert "56" in terminal.enter("lua 7 * 8")
assert "42" in terminal.enter(UP + UP)
terminal.leave()

later = Terminal()
assert "56" in later.enter(UP + UP)
later.leave()
