# RUN: $PYTHON %s |& FileCheck %s
# CHECK: (tgdb) 42
import os
import pty
import subprocess

keyboard, terminal = pty.openpty()
os.write(keyboard, b"lua 6 * 7\nquit\n")
subprocess.run(["tgdb"], stdin=terminal, check=True)
