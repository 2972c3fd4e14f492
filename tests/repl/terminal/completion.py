# RUN: cp %R/tests/inputs/small.tg . && PYTHONPATH=%S/inputs $PYTHON %s
from pathlib import Path

from terminal import CTRL_U, TAB, Terminal

terminal = Terminal()
assert "Loaded small.tg" in terminal.enter(f"loa{TAB}sm{TAB}")
assert "alpha: f64 = 0.5" in terminal.enter(f"pri{TAB}alp{TAB}")
assert "After simplify" in terminal.enter(f"unt{TAB}simp{TAB}")
assert "rule cancel-double-neg" in terminal.enter(f"break ru{TAB}canc{TAB}d{TAB}")
terminal.type(f"reverse-{TAB}")
terminal.expect("reverse-continue  reverse-next  reverse-step")
terminal.expect_prompt()
assert "The target is cuda" in terminal.enter(f"{CTRL_U}target cu{TAB}")
terminal.leave()

Path("editrc").write_text("bind -v\n")
terminal = Terminal(EDITRC="editrc")
assert "Loaded small.tg" in terminal.enter(f"load sm{TAB}")
terminal.leave()
