# RUN: PYTHONPATH=%S/inputs $PYTHON %s
import json
import os
import signal
from pathlib import Path

import sandbox as s

# A kernel's worker: an error and no verdict, and the next command works.
Path("hang").touch()
prompt = s.start(s.SMALL, "--load", s.INPUTS / "hanging.lua", "--json", "-ex", "diff cpu")
worker = s.announced_pid()
Path("hang").unlink()
os.kill(worker, signal.SIGKILL)
ended = s.finish(prompt, "run cpu\n")
assert "a worker was killed by SIGKILL in k0" in json.loads(ended.stdout.splitlines()[0])["error"]
s.assert_small_is_right(ended)
s.assert_tidy()

# The compiler, once: the kernel is built again. Every time: an error.
once = s.script("once", '[ -e done ] && exec cc "$@"\ntouch done "$TMPDIR/half.o"\nkill -KILL $$')
s.assert_small_is_right(s.finish(s.start_small(variables={"TGDB_CC": once})))
always = s.script("always", "kill -KILL $$")
s.assert_error(s.finish(s.start_small(variables={"TGDB_CC": always})), [3], "Killed")
s.assert_tidy()

# The worker, while its compiler runs.
slow = s.script("slow", 'touch "$TMPDIR/half.o"\necho $PPID > announced\nsleep 600')
process = s.start_small(variables={"TGDB_CC": slow})
os.kill(s.announced_pid(), signal.SIGKILL)
s.assert_error(s.finish(process), [3], "killed by SIGKILL")
s.assert_tidy()

# A fork of the pool, while its test runs: the candidate is tried again.
test = s.script(
    "test",
    """echo >> calls
if [ $(wc -l < calls) -ge 2 ] && mkdir once 2> /dev/null; then echo $$ > announced; sleep 600; fi
grep -q triu "$1\"""",
)
Path("once").unlink()
reduce = ["reduce", s.MASKED, "--test", test, "-j", "2", "--json", "-o"]
process = s.start(*reduce, "disturbed.tg")
sleeper = s.announced_pid()
os.kill(next(p for p in s.descendants(process.pid) if sleeper in s.descendants(p)), signal.SIGKILL)
disturbed, calm = json.loads(s.finish(process).stdout), json.loads(s.run(*reduce, "calm.tg").stdout)
assert disturbed["trials"] == calm["trials"], (disturbed, calm)
assert Path("disturbed.tg").read_text() == Path("calm.tg").read_text()
s.assert_tidy()
