# A running program stops at each kind of breakpoint and at Ctrl-C, and Lua can drive it.
# REQUIRES: torch
# RUN: PYTHONPATH=%R/tests/repl/terminal/inputs $PYTHON %s %S/inputs/steps.py
import os
import sys

from terminal import CTRL_C, Terminal

session = Terminal("--args", os.environ["TGDB_PYTHON"], sys.argv[1])


def says(command, *texts):
    printed = session.enter(command)
    assert all(text in printed for text in texts), f"{command} gives {printed}"
    return printed


says("break call 2")
says("break nan")
says("break steps.py:18 if call == 5")
says("break kernel mm if call == 6 and launch > 0")
says("run", "made call 1", "Breakpoint 1.", "call 2 of model", "Kernel 0 of 3: extern_kernels.mm")
says("print x[0, 0]", "= 2.0")
says("stats mm", "min 2, max 2.9")
says("next", "Kernel 1 of 3: cpp_fused", "relu")
says("kernel", "// relu", "// log")
says("backtrace log", "shifted = hidden.sqrt() + x.log()")
assert says("info kernels", "=>  1").count("extern_kernels.mm") == 2
says("info buffers", "buf0")
says("diff", "nothing wrong was found in 1 call")
says("continue", "Breakpoint 2.", "call 3", "not finite is log")
says("continue", "Breakpoint 3.", "call 5", "Kernel 1 of 3")
says("continue", "Breakpoint 4.", "call 6", "Kernel 2 of 3")
says("next", "call 7", "Kernel 0 of 3")
says("info functions", "model", "7 calls", "0 recompiles")
says('lua print(tg.ask("next 3").call)', "8")
says("delete")

session.type("continue\n")
session.expect("made call 10")
session.type(CTRL_C)
assert "Stopped in the forward pass" in session.expect_prompt()
says("print x[0, 0]", "f32[] = 1")
says("kill")
says("kill", "no program is running")
session.leave()
