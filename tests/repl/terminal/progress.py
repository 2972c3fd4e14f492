# RUN: PYTHONPATH=%S/inputs $PYTHON %s %R/scripts/examples/attention.tg
import re
import sys

from terminal import Terminal

terminal = Terminal(sys.argv[1])
shown = terminal.enter("reduce --test 'sleep 0.11; grep -q gelu' -o small.tg --timeout 60")
assert re.search(r"\r\d+ ops, \d+ bytes, \d+ trials, [\d.]+ s", shown), shown
assert "to 1 op" in shown
terminal.leave()
