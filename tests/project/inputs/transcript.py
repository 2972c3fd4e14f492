"""Runs the console blocks of one section of a page, and finds what they show in what is printed.

Usage: transcript.py PAGE HEADING. A `$ ` line is for the shell, and the `(tgdb) ` and `(gdb) `
lines after it are its input. Every other line must be printed, in order; `...` stands for any text.
"""

import re
import subprocess
import sys
from pathlib import Path

PROMPT = re.compile(r"^\((?:tgdb|gdb)\) ", re.MULTILINE)

section = Path(sys.argv[1]).read_text().split(f"## {sys.argv[2]}\n")[1].split("\n## ")[0]
transcript = "".join(re.findall(r"```console\n(.*?)```", section, re.DOTALL))
runs = re.split(r"(?m)^\$ ", transcript)[1:]
assert runs, "the section has no commands"
for run in runs:
    command, *lines = run.splitlines()
    typed = "".join(PROMPT.sub("", line) + "\n" for line in lines if PROMPT.match(line))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    printed = subprocess.run(
        command, shell=True, input=typed, text=True, check=False, **pipes
    ).stdout
    place = 0
    for line in (line for line in lines if not PROMPT.match(line)):
        pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
        found = pattern.search(printed, place)
        assert found, f"$ {command}\ndoes not print\n{line}\nin\n{printed}"
        place = found.end()
print(f"{len(runs)} commands")
