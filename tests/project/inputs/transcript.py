"""Runs the examples of the manual in this folder, and compares what they print with the page.

A `$ ` line is for the shell, and the `(tgdb) ` and `(gdb) ` lines after it are its input. Every
other line must be printed, in order; `...` stands for any text. A command must exit 1 if the page
shows it finding a fault, or if --finds names it, and otherwise 0. What is printed is passed on, for
the test to check what the page says in words. `make` only says what it would do.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROMPT = re.compile(r"\((?:tgdb|gdb)\) ")
FINDING = re.compile(r"(bug|crash|FAILED)\b")
# Other people's programs, and what the test itself is being run by.
NOT_RUN = ("pip ", "sbatch ", "scripts/setup", "scripts/start")
LUA_START = 'local tg = require "tg"\nlocal graph = tg.load(arg[1])\n'
LUA_GRAPH = "tg 1\nsize n = 3\ninput x: f32[n, n] = ones()\ny = triu(x, 1)\noutput y\n"


def text_of(place):
    page, _, heading = place.partition("#")
    text = (ROOT / page).read_text()
    return text.split(f"## {heading}\n")[1].split("\n## ")[0] if heading else text


def examples_in(text):
    """Each is a command, and the lines that follow it."""
    text = re.sub(r"(?ms)^```\n\n(?:(?!^```).)*^```console\n(?=\(tgdb\))", "", text)  # one session
    for kind, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text):
        joined = block.replace("\\\n", "")
        if kind == "sh":
            yield from ([part] for line in joined.splitlines() for part in line.split(" && "))
        elif kind == "lua":
            Path("shown.lua").write_text(LUA_START + block)
            Path("sized.tg").write_text(LUA_GRAPH)
            yield ["tgdb lua shown.lua sized.tg saved.tg --load scripts/examples/wrong_triu.lua"]
        elif block.startswith("$ "):
            yield from (run.splitlines() for run in re.split(r"(?m)^\$ ", joined)[1:])


def typed_in_terminal(command, typed):
    sys.path.append(str(ROOT / "tests/repl/terminal/inputs"))
    from terminal import Terminal

    words = shlex.split(command)
    start = words.index("tgdb")
    terminal = Terminal(*words[start + 1 :], **dict(word.split("=", 1) for word in words[:start]))
    terminal.enter("set pagination off")
    printed = "".join(map(terminal.enter, typed.splitlines()))
    terminal.leave()
    return subprocess.CompletedProcess(command, 0, printed.replace("\r", ""))


def check(command, lines, finds):
    typed = "".join(PROMPT.sub("", line, 1) + "\n" for line in lines if PROMPT.match(line))
    shown = [line for line in lines if not PROMPT.match(line)]
    command = re.sub(r"^(sudo )?make", f"MAKEFLAGS= make -C {ROOT} --dry-run", command)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    if arguments.terminal and typed:
        ended = typed_in_terminal(command, typed)
    else:
        ended = subprocess.run(command, shell=True, input=typed, text=True, check=False, **pipes)
    print(f"$ {command}\n{ended.stdout}", flush=True)
    place = 0
    for line in shown:
        pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
        found = pattern.search(ended.stdout, place)
        assert found, f"{command} does not print: {line}"
        place = found.end()
    shows_finding = any(map(FINDING.match, shown)) and not typed
    # A reduction succeeds when it keeps the fault.
    is_finding = command.startswith(finds) or (shows_finding and "tgdb reduce" not in command)
    assert ended.returncode == is_finding, f"{command} exits with {ended.returncode}"
    assert not re.search(r"(?m)^error: (?!.*NVIDIA)", ended.stdout), f"{command} has an error"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("places", nargs="+", metavar="PAGE[#HEADING]")
parser.add_argument("--finds", action="append", default=[], metavar="START-OF-A-COMMAND")
parser.add_argument("--terminal", action="store_true", help="type at a real terminal")
arguments = parser.parse_args()
Path("build").mkdir()
Path("build/tgdb").symlink_to(shutil.which("tgdb"))
for name in ("scripts", "tests"):
    Path(name).symlink_to(ROOT / name)
for place in arguments.places:
    count = 0
    for command, *lines in examples_in(text_of(place)):
        if not command.startswith(NOT_RUN):
            check(command, lines, tuple(arguments.finds))
            count += 1
    assert count, f"{place} has no examples"
