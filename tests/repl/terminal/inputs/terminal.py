"""Drives tgdb through a pseudo-terminal."""

import contextlib
import os
import pty
import select
import termios
import time
from pathlib import Path

PROMPT = "(tgdb) "
TAB, UP, CTRL_C, CTRL_D, CTRL_U = "\t", "\x1b[A", "\x03", "\x04", "\x15"
PATIENCE_SECONDS = 240


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Terminal:
    def __init__(self, *arguments, **variables):
        self.unread = ""
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            settings = {"TERM": "xterm", "EDITRC": os.devnull, "NO_COLOR": "1", **variables}
            os.execvpe("tgdb", ["tgdb", *arguments], {**os.environ, **settings})
        self.expect_prompt()

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Reads up to the text, and gives what came before it."""
        while text not in self.unread:
            is_ready = select.select([self.fd], [], [], PATIENCE_SECONDS)[0]
            assert is_ready, f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.fd, 4096).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before

    def expect_prompt(self):
        """The editor prints its prompt before it takes the terminal out of line mode."""
        before = self.expect(PROMPT)
        wait_until(lambda: not termios.tcgetattr(self.fd)[3] & termios.ICANON)
        return before

    def enter(self, keys):
        """Types a line, and gives what the command printed."""
        self.type(keys + "\n")
        self.expect("\n")
        return self.expect_prompt()

    def interrupt_reading(self):
        """Types Ctrl-C once the editor sleeps in its read, as it does long before a person can."""
        status = Path(f"/proc/{self.pid}/status")
        wait_until(lambda: "sleeping" in status.read_text())
        self.type(CTRL_C)

    def leave(self):
        self.type(CTRL_D)
        self.expect("quit")
        with contextlib.suppress(OSError):  # reading fails once the program has gone
            while chunk := os.read(self.fd, 4096):
                self.unread += chunk.decode(errors="replace")
        assert os.waitpid(self.pid, 0)[1] == 0, self.unread
