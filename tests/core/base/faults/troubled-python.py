# REQUIRES: python
# RUN: PYTHONPATH=%S/inputs $PYTHON %s
import os
import signal

import sandbox as s


def start(trouble):
    target = f"python:{s.INPUTS / 'troubled.py'}"
    return s.start("diff", s.SMALL, "--on", target, "--json", variables={"TROUBLE": trouble})


s.assert_error(s.finish(start("memory")), [3], "MemoryError")
s.assert_error(s.finish(start("disk")), [3], "No space left")

process = start("sleep")
os.kill(s.announced_pid(), signal.SIGKILL)
s.assert_error(s.finish(process), [3], "Python was killed by SIGKILL")
s.assert_tidy()

process = start("sleep")
s.announced_pid()
process.terminate()
assert s.finish(process).returncode == -signal.SIGTERM
s.assert_tidy()
