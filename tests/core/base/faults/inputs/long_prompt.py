"""Feeds a prompt mixed commands, and measures it and its workers."""

import os
import random
import subprocess
from pathlib import Path

from sandbox import MASKED, SMALL, descendants, start

MARK = "the end of the round"


def round_of(number):
    """Commands on a size that has not been seen before. The last four fail."""
    moves = [
        "next",
        "step",
        "print y",
        "print s on cpu",
        "list",
        "kernel",
        "backtrace y",
        "stats s",
    ]
    moves += ["run cpu", "diff cpu", "diff interp", "info rules", "changes", "help diff", "run"]
    random.Random(number).shuffle(moves)
    return [
        f"load {MASKED}",
        "diff cpu",
        f"load {SMALL}",
        f"set n={5 + number}",
        f"set alpha={number}.5",
        "break pass fuse",
        "continue",
        "delete",
        *moves,
        "reverse-step",
        f"print y[{number % 5}] * {number}",
        "lua g = tg.current() return #g:ops()",
        "lua tg.run(g, {on = 'interp'}).outputs[1].name",
        "save saved.tg",
        "load missing.tg",
        f"print nothing{number}",
        f"lua error 'number {number}'",
        "set n=-1",
    ]


class Prompt:
    def __init__(self, **variables):
        self.process = start(stderr=subprocess.STDOUT, variables=variables)
        self.rounds = self.commands = self.errors = 0

    def feed(self, rounds):
        for _ in range(rounds):
            lines = round_of(self.rounds)
            self.rounds, self.commands = self.rounds + 1, self.commands + len(lines)
            self.process.stdin.write("\n".join([*lines, f"lua print '{MARK}' io.flush()\n"]))
            self.process.stdin.flush()
            while MARK not in (line := self.process.stdout.readline()):
                assert line, "the prompt has ended"
                self.errors += line.startswith("error: ")

    def measure(self):
        """For tgdb and each worker: its open files, its mappings, and its resident KiB."""
        return [
            (
                len(list(Path(f"/proc/{pid}/fd").iterdir())),
                len(Path(f"/proc/{pid}/maps").read_text().splitlines()),
                int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
                >> 10,
            )
            for pid in [self.process.pid, *descendants(self.process.pid)]
        ]

    def close(self):
        printed = self.process.communicate()[0]
        assert self.process.returncode == 0, printed
