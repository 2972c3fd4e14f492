# RUN: cp %R/tests/inputs/small.tg graph-é.tg && touch graph-è.tg && PYTHONPATH=%S/inputs $PYTHON %s
from terminal import TAB, Terminal

for locale in ("C", "C.UTF-8"):
    terminal = Terminal(LC_ALL=locale)
    assert "Loaded graph-é.tg" in terminal.enter(f"load gr{TAB}é{TAB}")
    terminal.leave()
