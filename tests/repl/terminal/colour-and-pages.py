# RUN: PYTHONPATH=%S/inputs $PYTHON %s %R/scripts/examples/attention.tg
import fcntl
import struct
import sys
import termios

from terminal import CTRL_C, Terminal

MORE = "--Type <RET> for more"

terminal = Terminal(sys.argv[1], NO_COLOR="")
terminal.enter("step")
changes = terminal.enter("changes")
assert "\x1b[31m- normed" in changes and "\x1b[32m+ normed" in changes, changes
assert "\x1b[32mnoise:" in terminal.enter("diff")
assert "\x1b[38;5;" in terminal.enter("plot weights")
terminal.enter("set color off")
assert "\x1b[3" not in terminal.enter("changes")

terminal.enter("goto 0")
fcntl.ioctl(terminal.fd, termios.TIOCSWINSZ, struct.pack("4H", 8, 100, 0, 0))
for answer, goes_to_the_end in (("q\n", False), (CTRL_C, False), ("c\n", True)):
    terminal.type("list\n")
    assert "input x" in terminal.expect(MORE)
    terminal.type("\n")
    assert terminal.expect(MORE).count("\n") == 8
    terminal.interrupt_reading() if answer == CTRL_C else terminal.type(answer)
    assert ("output y" in terminal.expect_prompt()) == goes_to_the_end
terminal.enter("set pagination off")
assert "output y" in terminal.enter("list")
terminal.leave()

plain = Terminal(sys.argv[1], NO_COLOR="1")
assert "\x1b[3" not in plain.enter("diff") + plain.enter("plot weights")
plain.leave()
